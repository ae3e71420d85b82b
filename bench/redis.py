"""Runs Redis for a benchmark, syncing every write before it answers, as Levee does."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.postgres import free_port
from bench.run import SERVER_CORES, expect, pinned

SETTINGS = {
    "bind": "127.0.0.1",
    "appendonly": "yes",
    "appendfsync": "always",
    "save": "",
    "maxmemory-policy": "noeviction",
}


@dataclass(frozen=True)
class Redis:
    pid: int
    port: int


@contextmanager
def serve(folder: Path) -> Iterator[Redis]:
    folder.mkdir()
    port = free_port()
    settings = SETTINGS | {"dir": str(folder), "port": str(port)}
    arguments = [part for name, value in settings.items() for part in (f"--{name}", value)]
    command = pinned(SERVER_CORES, "redis-server", *arguments)

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        try:
            is_ready = any("Ready to accept connections" in line for line in process.stdout)
            expect(is_ready, "Redis didn't start")
            yield Redis(process.pid, port)
        finally:
            process.terminate()
            process.communicate()
