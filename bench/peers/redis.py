"""Redis, syncing every write before it answers, as Levee does."""

import io
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from bench.peers.server import Server, free_port, serve_on
from bench.run import SERVER_CORES

SETTINGS = {
    "bind": "127.0.0.1",
    "appendonly": "yes",
    "appendfsync": "always",
    "auto-aof-rewrite-percentage": "0",  # A rewrite would take its core in the middle of a run.
    "save": "",
    "maxmemory-policy": "noeviction",
}


def serve(folder: Path, cores: Sequence[int] = SERVER_CORES) -> AbstractContextManager[Server]:
    folder.mkdir()
    port = free_port()
    settings = SETTINGS | {"dir": str(folder), "port": str(port)}
    arguments = [part for name, value in settings.items() for part in (f"--{name}", value)]
    return serve_on(port, "redis-server", *arguments, cores=cores)


def command(*words: object) -> bytes:
    encoded = [str(word).encode() for word in words]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(w), w) for w in encoded)


def run_all(server: Server, commands: Iterable[bytes]) -> None:
    client = ["redis-cli", "-p", str(server.port), "--pipe"]
    subprocess.run(client, input=b"".join(commands), stdout=subprocess.DEVNULL, check=True)


def decode(reply: bytes) -> Any:
    """Arrays become lists, and bulk strings text."""
    rest = io.BytesIO(reply)

    def next_value() -> Any:
        header = rest.readline()
        count = int(header[1:])
        if header.startswith(b"*"):
            return [next_value() for _ in range(count)]
        return rest.read(count + 2)[:count].decode()

    return next_value()
