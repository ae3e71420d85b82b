"""Runs Levee for a benchmark."""

import itertools
import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from bench.run import SERVER_CORES, expect, pinned

PRESET = os.environ.get("LEVEE_PRESET", "release")
BUILD_FOLDER = Path(__file__).resolve().parent.parent / "build" / PRESET
BINARY = Path(os.environ.get("LEVEE_BENCH_BINARY", BUILD_FOLDER / "levee")).absolute()
SERVING = re.compile(r"serving HTTP on (\S+) and gRPC on (\S+)")
LARGEST_BATCH = 1000


@dataclass(frozen=True)
class Levee:
    binary: Path
    pid: int
    http_address: str
    grpc_address: str

    @property
    def http_port(self) -> int:
        return int(self.http_address.split(":")[1])

    @property
    def grpc_port(self) -> int:
        return int(self.grpc_address.split(":")[1])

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

    def command(self, *arguments: object) -> Any:
        """Runs a command of the same build against the server, and returns its JSON."""
        command = [self.binary, *arguments, "--json", "--server", self.grpc_address]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        expect(done.returncode == 0, f"levee {arguments[0]} failed: {done.stderr[-500:]}")
        return json.loads(done.stdout)

    def enqueue(self, jobs: Iterable[object]) -> None:
        """Any number of them."""
        left = iter(jobs)
        while batch := list(itertools.islice(left, LARGEST_BATCH)):
            reply = self.fetch("POST", "/v1/jobs", {"jobs": batch})
            expect(b'"error":' not in reply, f"an enqueue failed: {reply[:300]!r}")

    def complete(self, jobs: Iterable[Any]) -> None:
        body = {"jobs": [{"lease": job["lease"]} for job in jobs]}
        reply = self.fetch("POST", "/v1/jobs/complete", body)
        expect(b'"error":' not in reply, f"a completion failed: {reply[:300]!r}")

    def metric(self, name: str, **labels: str) -> float:
        """The sum of a metric's samples that have those labels."""
        text = self.fetch("GET", "/metrics").decode()
        samples = re.findall(rf"^{name}({{.*}})? (\S+)$", text, re.MULTILINE)
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(float(value) for has, value in samples if all(each in has for each in wanted))


@contextmanager
def serve(
    *arguments: object, cores: Sequence[int] = SERVER_CORES, binary: Path = BINARY
) -> Iterator[Levee]:
    """`levee serve`, on free ports unless the arguments say otherwise."""
    ports = [f"{flag}=127.0.0.1:0" for flag in ("--http", "--grpc") if flag not in arguments]
    command = pinned(cores, binary, "serve", *ports, *arguments)

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr is not None
        try:
            while not (serving := SERVING.search(line := process.stderr.readline())):
                expect(line != "", "Levee didn't start")
                if " info " not in line:
                    sys.stderr.write(line)

            threading.Thread(target=process.stderr.read, daemon=True).start()
            yield Levee(binary, process.pid, serving[1], serving[2])
        finally:
            process.terminate()
            process.wait()
