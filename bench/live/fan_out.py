"""Runs load_client/ as one sender and many listeners, which check every message's number."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from bench import load
from bench.run import CLIENT_CORES, expect, pinned

NUMBER = "seq=000000000"  # In a send. The client puts each message's number there.


@dataclass(frozen=True)
class Side:
    name: str
    pid: int
    port: int
    listen_path: str
    send_request: bytes


@dataclass(frozen=True)
class Deliveries:
    count: int
    seconds: float
    p50_ms: float  # These two are 0 unless the sends had a fixed rate.
    p99_ms: float


@dataclass(frozen=True)
class Client:
    pid: int
    orders: IO[str]
    reports: IO[str]

    def run(self, seconds: float, rate: float, window: int) -> Deliveries:
        """Sends at that rate, while fewer than `window` messages are in flight."""
        print(seconds, rate, window, file=self.orders, flush=True)
        line = self.reports.readline()
        expect(line != "", "the listeners failed")
        return Deliveries(**json.loads(line))


@contextmanager
def connect(side: Side, listeners: int) -> Iterator[Client]:
    listen = f"GET {side.listen_path} HTTP/1.1\r\nHost: localhost\r\n"
    listen += "Accept: text/event-stream\r\n\r\n"
    arguments = ["fan-out", side.port, listeners, listen, side.send_request.decode()]

    command = pinned(CLIENT_CORES, load.CLIENT, *arguments)
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        assert process.stdin is not None
        assert process.stdout is not None
        expect(process.stdout.readline() != "", f"the listeners couldn't connect to {side.name}")
        yield Client(process.pid, process.stdin, process.stdout)
