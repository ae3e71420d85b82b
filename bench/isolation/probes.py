"""The quiet tenant: light requests at fixed rates, to the flooded server and to its control."""

import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from bench import load
from bench.history import PAGE
from bench.isolation.calls import Calls
from bench.levee import Levee
from bench.run import expect

ACCOUNT = "quiet"
CHANNEL = f"{ACCOUNT}/general"
FUNCTION = "notify"

READ, SEND, JOB = KINDS = ("Read", "Send", "Enqueue to lease")

# A second. They differ, so that the kinds don't keep meeting in one sync.
RATES = {READ: 103, SEND: 101, JOB: 97}
DIFFERENT_SENDS = 1000
WORKERS = 16
JOBS_A_LEASE = 100
JOB_MARK = re.compile(rb"probe (\d+)")

WARM_UP_SECONDS = 0.2
WARM_UP_SPEED = 3  # Times the rates, which writes more than a page.
WINDOW_SECONDS = 1
DRAIN_SECONDS = 0.1
LONGEST_DRAIN_SECONDS = 20


@dataclass(frozen=True)
class Probes:
    """Of one server."""

    lanes: dict[str, load.Lane]  # By kind.
    workers: load.Lane | None = None  # They lease what the lane of JOB enqueues.

    def keeping_every_answer(self) -> "Probes":
        lanes = {kind: replace(lane, sample_seconds=0) for kind, lane in self.lanes.items()}
        return replace(self, lanes=lanes)


@dataclass(frozen=True)
class Latency:
    p50_ms: float  # Infinite if nothing succeeded.
    p99_ms: float


@dataclass(frozen=True)
class Findings:
    """Of one server."""

    latencies: dict[str, Latency]  # By kind.
    failures: int
    first_failure: str


def of_levee(
    server: Levee, calls: Calls, lines: Sequence[str], seconds: float, channel: str = CHANNEL
) -> Probes:
    def is_page(_: int, answer: bytes) -> bool:
        return len(calls.texts_of_page(answer)) == PAGE

    port = calls.port(server)
    sends = [calls.send(channel, line) for line in lines[:DIFFERENT_SENDS]]

    # Each job holds the index of its request, by which its lease is recognised.
    jobs = math.ceil((seconds + WARM_UP_SECONDS * WARM_UP_SPEED + 1) * RATES[JOB])
    enqueues = [calls.enqueue(ACCOUNT, FUNCTION, [f"probe {number}"]) for number in range(jobs)]
    lease = calls.lease(FUNCTION, JOBS_A_LEASE)

    return Probes(
        {
            READ: load.Lane(calls.protocol, port, [calls.page(channel)], is_page),
            SEND: load.Lane(calls.protocol, port, sends),
            JOB: load.Lane(f"{calls.protocol}-batch", port, enqueues, sample_seconds=0),
        },
        load.Lane(f"{calls.protocol}-worker", port, [lease], connections=WORKERS, sample_seconds=0),
    )


def joined(tallies: Sequence[load.Tally]) -> load.Tally:
    """Of consecutive runs of a lane. If there are several, every answer must be a sample."""
    if len(tallies) == 1:
        return tallies[0]

    samples = [sample for tally in tallies for sample in tally.samples]
    latencies = sorted((each.answered - each.due) * 1000 for each in samples) or [math.inf]
    return load.Tally(
        count=len(samples),
        items=sum(tally.items for tally in tallies),
        seconds=sum(tally.seconds for tally in tallies),
        p50_ms=latencies[len(latencies) // 2],
        p99_ms=latencies[len(latencies) * 99 // 100],
        failures=sum(tally.failures for tally in tallies),
        first_failure=next((tally.first_failure for tally in tallies if tally.failures), ""),
        samples=samples,
    )


class Record:
    """What one server's lanes reported, in the timed runs and while its last jobs were leased."""

    def __init__(self, probes: Probes) -> None:
        self.probes = probes
        self.runs: dict[str, list[load.Tally]] = {kind: [] for kind in probes.lanes}
        self.leases: list[load.Tally] = []

    def take(self, tallies: Iterator[load.Tally], *, is_timed: bool) -> None:
        for runs in self.runs.values():
            tally = next(tallies)
            if is_timed:
                runs.append(tally)
        if self.probes.workers:
            self.leases.append(next(tallies))

    def job_waits_ms(self) -> list[float]:
        """From when each enqueue was due. The wait of a job that wasn't leased is infinite."""
        leased = {
            int(number): sample.answered
            for tally in self.leases
            for sample in tally.samples
            for number in JOB_MARK.findall(sample.answer)
        }
        enqueues = [sample for tally in self.runs.get(JOB, []) for sample in tally.samples]
        return sorted((leased.get(each.request, math.inf) - each.due) * 1000 for each in enqueues)

    def findings(self) -> Findings:
        timed = {kind: joined(runs) for kind, runs in self.runs.items()}
        latencies = {
            kind: Latency(tally.p50_ms, tally.p99_ms)
            if tally.count
            else Latency(math.inf, math.inf)
            for kind, tally in timed.items()
        }
        if waits := self.job_waits_ms():
            latencies[JOB] = Latency(waits[len(waits) // 2], waits[len(waits) * 99 // 100])

        failed = [tally for tally in (*timed.values(), *self.leases) if tally.failures]
        lost = waits.count(math.inf)
        cause = failed[0].first_failure if failed else "a job was never leased" if lost else ""
        return Findings(latencies, lost + sum(tally.failures for tally in failed), cause)


@dataclass(frozen=True)
class Prober:
    client: load.Client
    servers: Sequence[Probes]

    def order(self, seconds: float, speed: float) -> None:
        rates: list[float] = []
        for probes in self.servers:
            rates += [RATES[kind] * speed for kind in probes.lanes]
            rates += [load.FLAT_OUT] if probes.workers else []
        self.client.order(seconds, rates)

    def collect(self, records: Sequence[Record], *, is_timed: bool, checks: bool = True) -> None:
        tallies = iter(self.client.collect(checks=checks))
        for record in records:
            record.take(tallies, is_timed=is_timed)

    def measure(self, seconds: float) -> list[Findings]:
        records = [Record(probes) for probes in self.servers]
        self.order(seconds, speed=1)
        self.order(DRAIN_SECONDS, speed=0)
        self.collect(records, is_timed=True)
        self.collect(records, is_timed=False)
        return self.drain(records)

    def measure_until(self, has_ended: Callable[[], bool]) -> list[Findings]:
        """For probes that keep every answer. One run always waits, so that there is no gap."""
        records = [Record(probes) for probes in self.servers]
        self.order(WINDOW_SECONDS, speed=1)
        while not has_ended():
            self.order(WINDOW_SECONDS, speed=1)
            self.collect(records, is_timed=True, checks=False)

        self.collect(records, is_timed=True)
        return self.drain(records)

    def drain(self, records: Sequence[Record]) -> list[Findings]:
        """Only the workers go on, until they have every job."""
        deadline = time.monotonic() + LONGEST_DRAIN_SECONDS
        while any(math.inf in each.job_waits_ms() for each in records):
            if time.monotonic() > deadline:
                break
            self.order(DRAIN_SECONDS, speed=0)
            self.collect(records, is_timed=False)
        return [record.findings() for record in records]


@contextmanager
def connect(*servers: Probes) -> Iterator[Prober]:
    """One process, apart from the flood's, probes all the servers at the same moments."""
    lanes = [
        replace(lane, may_fail=True)
        for probes in servers
        for lane in (*probes.lanes.values(), probes.workers)
        if lane
    ]
    with load.connect(*lanes, shares_cores=True) as client:
        prober = Prober(client, servers)
        prober.order(WARM_UP_SECONDS, WARM_UP_SPEED)
        for tally in client.collect(checks=False):
            expect(not tally.failures, f"an idle server failed: {tally.first_failure[:300]!r}")
        yield prober
