"""Runs load_client/, the one client that drives Levee and its peers."""

import json
import math
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from bench.levee import BUILD_FOLDER
from bench.run import CLIENT_CORES, CORES, expect, pinned

CLIENT = BUILD_FOLDER / "levee_load_client"
FLAT_OUT = math.inf


@dataclass(frozen=True)
class Lane:
    """One kind of request, on connections of its own."""

    protocol: str
    port: int
    requests: Sequence[bytes]  # Made in turn, round and round.
    is_right: Callable[[int, bytes], bool] | None = None  # Given a request's index and its answer.
    greetings: Sequence[bytes] = ()
    connections: int = 64
    may_fail: bool = False  # Otherwise a failure ends the benchmark.
    sample_seconds: float = 0.05  # The least time between two answers that are kept as samples.


@dataclass(frozen=True)
class Sample:
    request: int  # Its index in the lane's requests.
    due: float  # In seconds, on the monotonic clock.
    answered: float
    answer: bytes


@dataclass(frozen=True)
class Tally:
    count: int  # Operations that succeeded. The latencies are of these.
    items: int  # Their messages, jobs or changes, in the protocols that count those.
    seconds: float
    p50_ms: float
    p99_ms: float
    failures: int
    first_failure: str
    samples: Sequence[Sample]

    @staticmethod
    def from_report(report: dict[str, Any]) -> "Tally":
        samples = [
            Sample(request, due, answered, bytes.fromhex(digits))
            for request, due, answered, digits in report.pop("samples")
        ]
        first_failure = bytes.fromhex(report.pop("first_failure")).decode(errors="replace")
        return Tally(**report, first_failure=first_failure, samples=samples)

    @property
    def rate(self) -> float:
        return self.count / self.seconds


@dataclass(frozen=True)
class Client:
    lanes: Sequence[Lane]
    orders: IO[str]
    reports: IO[str]
    shares_cores: bool

    def run(self, seconds: float, rates: Sequence[float], *, checks: bool = True) -> list[Tally]:
        """Gives each lane its rate of operations a second, and checks a sample of the answers."""
        self.order(seconds, rates)
        return self.collect(checks=checks)

    def order(self, seconds: float, rates: Sequence[float]) -> None:
        """The run begins as soon as those that were ordered before it have ended."""
        wait = "sleep" if self.shares_cores or FLAT_OUT in rates else "spin"
        print(wait, seconds, *rates, file=self.orders, flush=True)

    def collect(self, *, checks: bool = True) -> list[Tally]:
        """Waits for the end of the oldest run that hasn't been collected."""
        line = self.reports.readline()
        expect(line != "", "the load client failed")

        tallies = [Tally.from_report(report) for report in json.loads(line)]
        for lane, tally in zip(self.lanes, tallies, strict=True):
            expect(lane.may_fail or not tally.failures, f"a failure: {tally.first_failure[:300]!r}")
            if checks and lane.is_right:
                for each in tally.samples:
                    is_right = lane.is_right(each.request, each.answer)
                    expect(is_right, f"a wrong answer: {each.answer[:300]!r}")
        return tallies


def write_requests(file: Path, requests: Sequence[bytes]) -> Path:
    file.write_bytes(b"".join(b"%d\n%b" % (len(request), request) for request in requests))
    return file


@contextmanager
def connect(*lanes: Lane, shares_cores: bool = False) -> Iterator[Client]:
    """A client that shares the servers' cores sleeps between requests, and doesn't spin."""
    with tempfile.TemporaryDirectory(prefix="levee-load-") as folder:
        arguments: list[object] = []
        for number, lane in enumerate(lanes):
            arguments += [lane.protocol, lane.port, lane.connections, lane.sample_seconds]
            arguments.append(write_requests(Path(folder, f"greetings-{number}"), lane.greetings))
            arguments.append(write_requests(Path(folder, f"requests-{number}"), lane.requests))

        command = pinned(CORES if shares_cores else CLIENT_CORES, CLIENT, *arguments)
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
            assert process.stdin is not None
            assert process.stdout is not None
            expect(process.stdout.readline() != "", "the load client couldn't connect")
            yield Client(lanes, process.stdin, process.stdout, shares_cores)


def http_get(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def http_post(path: str, body: object) -> bytes:
    text = json.dumps(body, separators=(",", ":"))
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(text)}\r\n\r\n"
    return (head + text).encode()


def grpc_call(method: str, message: bytes) -> bytes:
    return f"{method}\n".encode() + len(message).to_bytes(5) + message
