"""A quiet account's wait beside mass schedules, a large fan-in and a bulk cancel."""

import asyncio
import itertools
import json
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from multiprocessing.queues import SimpleQueue
from multiprocessing.synchronize import Event

from bench import levee
from bench.process import peak_megabytes
from bench.run import Run, expect, print_table

PACKAGES: list[str] = []

SCHEDULES = 100_000
SCHEDULE_ACCOUNTS = 1000
PREREQUISITES = 100_000
CANCELLED = 1_000_000

CONNECTIONS = 64
TRIAL_SCHEDULES = 5000
PUTTING_MARGIN = 1.5
WORKER_BATCH = 100
PROBE_PAUSE_SECONDS = 0.002
IDLE_SECONDS = 3
POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Burst:
    """Work that has been prepared, and that begins no sooner than `at`."""

    perform: Callable[[], None]
    at: float = 0


def probe(server: levee.Levee, stop: Event, results: "SimpleQueue[list[float]]") -> None:
    """Times one job after another, from before its enqueue until a worker has it."""
    waits = []
    while not stop.wait(PROBE_PAUSE_SECONDS):
        start = time.perf_counter()
        server.enqueue([{"account": "quiet", "function": "quiet"}])
        jobs = server.call("POST", "/v1/jobs/lease", {"functions": ["quiet"], "wait_ms": 60_000})
        waits.append(time.perf_counter() - start)
        server.complete(jobs["jobs"])
    results.put(waits)


def waits_during(server: levee.Levee, work: Callable[[], None]) -> tuple[float, float]:
    """The quiet account's p50 and p99, in milliseconds."""
    stop = multiprocessing.Event()
    results: SimpleQueue[list[float]] = multiprocessing.SimpleQueue()
    process = multiprocessing.Process(target=probe, args=(server, stop, results), daemon=True)
    process.start()
    try:
        work()
    finally:
        stop.set()

    percentiles = statistics.quantiles(results.get(), n=100, method="inclusive")
    process.join()
    return percentiles[49] * 1000, percentiles[98] * 1000


async def put_schedules(server: levee.Levee, numbers: Iterable[int], due: float) -> None:
    at = time.gmtime(due)
    cron = f"{at.tm_sec} {at.tm_min} {at.tm_hour} {at.tm_mday} {at.tm_mon} *"
    body = json.dumps({"cron": cron, "job": {"function": "flood"}})
    left = iter(numbers)

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", server.http_port)
        for number in left:
            path = f"/v1/accounts/a{number % SCHEDULE_ACCOUNTS}/schedules/s{number}"
            head = f"PUT {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
            writer.write((head + body).encode())

            reply = (await reader.readuntil(b"\r\n\r\n")).lower()
            expect(reply.startswith(b"http/1.1 200"), f"a PUT gave {reply!r}")
            await reader.readexactly(int(reply.split(b"content-length:")[1].split()[0]))
        writer.close()

    await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))


def prepare_schedules(server: levee.Levee, count: int) -> Burst:
    # A trial tells how long the rest will take. Its schedules are put again with the real time.
    trial = min(count, TRIAL_SCHEDULES)
    start = time.time()
    asyncio.run(put_schedules(server, range(trial), start + 3600))
    due = int(time.time() + (time.time() - start) * count / trial * PUTTING_MARGIN) + 2

    asyncio.run(put_schedules(server, range(count), due))
    expect(time.time() < due, "the schedules were due before all were put")

    def perform() -> None:
        for number in range(SCHEDULE_ACCOUNTS):
            wanted = len(range(number, count, SCHEDULE_ACCOUNTS))
            while server.call("GET", f"/v1/accounts/a{number}")["counts"]["ready"] < wanted:
                time.sleep(POLL_SECONDS)

    return Burst(perform, due)


def prepare_fan_in(server: levee.Levee, count: int) -> Burst:
    def job(name: str, function: str, after: list[str]) -> object:
        return {"account": "noisy", "function": function, "id": name, "after": after}

    ids = [f"part-{number}" for number in range(count)]
    stages = {f"stage-{at}": ids[at : at + 1000] for at in range(0, count, 1000)}
    server.enqueue(job(name, "flood", []) for name in ids)

    def perform() -> None:
        for name, after in stages.items():
            server.enqueue([job(name, "flood", after)])
        server.enqueue([job("last", "last", list(stages))])

        request = {"functions": ["flood"], "max_jobs": WORKER_BATCH, "wait_ms": 60_000}
        left = count + len(stages)
        while left > 0:
            jobs = server.call("POST", "/v1/jobs/lease", request)["jobs"]
            server.complete(jobs)
            left -= len(jobs)
        last = server.call("POST", "/v1/jobs/lease", request | {"functions": ["last"]})["jobs"]
        expect(len(last) == 1, "the last job stayed blocked")

    return Burst(perform)


def prepare_cancel(server: levee.Levee, count: int) -> Burst:
    server.enqueue(itertools.repeat({"account": "noisy", "function": "flood"}, count))

    def perform() -> None:
        reply = server.call("POST", "/v1/accounts/noisy/jobs/cancel", {"all": True})
        expect(reply["cancelled"] == count, f"the cancel gave {reply}")

    return Burst(perform)


def describe(
    run: Run, name: str, count: int, prepare: Callable[[levee.Levee, int], Burst]
) -> list[str]:
    with levee.serve("--data", run.folder / prepare.__name__) as server:
        idle = waits_during(server, lambda: time.sleep(IDLE_SECONDS))
        burst = prepare(server, count)
        time.sleep(max(0, burst.at - time.time()))

        start = time.time()
        busy = waits_during(server, burst.perform)
        seconds = time.time() - start
        memory = peak_megabytes(server.pid)

    return [
        name.format(count),
        f"{seconds:.1f} s",
        "{:.2f} / {:.2f} ms".format(*idle),
        "{:.2f} / {:.2f} ms".format(*busy),
        f"{busy[0] / idle[0]:.1f} / {busy[1] / idle[1]:.1f}",
        f"{memory:,.0f} MB",
    ]


def measure(run: Run) -> None:
    print_table(
        ["Work", "Takes", "Idle wait, p50 / p99", "Wait meanwhile", "Times idle", "Peak memory"],
        [
            describe(run, "{:,} schedules in one second", run.scaled(SCHEDULES), prepare_schedules),
            describe(run, "A job after {:,} others", run.scaled(PREREQUISITES), prepare_fan_in),
            describe(run, "Cancelling {:,} jobs", run.scaled(CANCELLED), prepare_cancel),
        ],
    )
