"""Runs Levee for a benchmark."""

import json
import re
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from bench.run import SERVER_CORES, expect, pinned

BINARY = Path(__file__).resolve().parent.parent / "build/release/levee"
SERVING = re.compile(r"serving HTTP on (\S+) and gRPC on (\S+)")


@dataclass(frozen=True)
class Levee:
    pid: int
    http_address: str
    grpc_address: str

    def fetch(self, method: str, path: str, body: object = None) -> bytes:
        connection = HTTPConnection(self.http_address, timeout=600)
        connection.request(method, path, None if body is None else json.dumps(body))
        response = connection.getresponse()
        reply = response.read()
        connection.close()

        expect(response.status == 200, f"{method} {path} gave {response.status}: {reply!r}")
        return reply

    def call(self, method: str, path: str, body: object = None) -> Any:
        return json.loads(self.fetch(method, path, body))

    def metric(self, name: str) -> float:
        """A sample's value, by its name with any labels; 0 if it isn't there."""
        text = self.fetch("GET", "/metrics").decode()
        found = re.search(rf"^{re.escape(name)} (\S+)$", text, re.MULTILINE)
        return float(found[1]) if found else 0


@contextmanager
def serve(*arguments: object, cores: Sequence[int] = SERVER_CORES) -> Iterator[Levee]:
    """`levee serve`, on free ports unless the arguments say otherwise."""
    ports = [f"{flag}=127.0.0.1:0" for flag in ("--http", "--grpc") if flag not in arguments]
    command = pinned(cores, BINARY, "serve", *ports, *arguments)

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr is not None
        try:
            while not (serving := SERVING.search(line := process.stderr.readline())):
                expect(line != "", "Levee didn't start")
                sys.stderr.write(line)

            threading.Thread(target=process.stderr.read, daemon=True).start()
            yield Levee(process.pid, serving[1], serving[2])
        finally:
            process.terminate()
            process.wait()
