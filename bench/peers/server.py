"""A peer's process, on a port of loopback."""

import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from bench.run import SERVER_CORES, expect, pinned

STARTING_SECONDS = 30


@dataclass(frozen=True)
class Server:
    pid: int
    port: int


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serve_on(port: int, *command: object, cores: Sequence[int] = SERVER_CORES) -> Iterator[Server]:
    """Runs the command on those cores, and waits until it listens."""
    with subprocess.Popen(pinned(cores, *command), stdout=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + STARTING_SECONDS
            while not is_listening(port):
                is_starting = process.poll() is None and time.monotonic() < deadline
                expect(is_starting, f"{command[0]} didn't start")
                time.sleep(0.05)
            yield Server(process.pid, port)
        finally:
            process.terminate()
