"""The TypeScript library's worker beside BullMQ's, each as its README shows it."""

import subprocess
from contextlib import ExitStack
from pathlib import Path

from bench import contest, levee
from bench.job_driver import Driver
from bench.peers import redis
from bench.run import Run, print_table

PACKAGES = ["redis-server"]

LIBRARY = Path(__file__).resolve().parents[2] / "clients/typescript"
WARM_UP_JOBS = 5000

# The jobs of a round, by concurrency: BullMQ's default, Levee's, and a busy service's.
JOBS = {1: 10_000, 10: 50_000, 100: 100_000}


def work_off(driver: Driver, jobs: int, concurrency: int) -> dict[str, float]:
    driver.run("fill", jobs=jobs, keeps_jobs=True)
    return driver.run("work", jobs=jobs, concurrency=concurrency)


def compare(run: Run, drivers: dict[str, Driver], concurrency: int) -> None:
    """The sides take turns, so that a noisy spell hits all of them."""
    jobs = run.scaled(JOBS[concurrency])
    sides = {name: contest.Rounds() for name in drivers}
    for _ in range(contest.ROUNDS):
        for name, driver in drivers.items():
            found = work_off(driver, jobs, concurrency)
            sides[name].add(jobs, found["seconds"], found["cpu_seconds"])

    work = f"A worker, concurrency {concurrency}"
    rows = [(rounds, [name, *rounds.describe()]) for name, rounds in sides.items()]
    header = [work, "Jobs a second", "Server CPU", "Ratio"]
    print_table(header, contest.with_ratios(run, work, rows))


def measure(run: Run) -> None:
    subprocess.run([LIBRARY / "tasks.sh", "build"], check=True)

    with ExitStack() as running:
        drivers = {}
        for number, build in enumerate(run.builds):
            serving = levee.serve("--data", run.folder / f"levee-{number}", binary=build.binary)
            server = running.enter_context(serving)
            drivers[build.name] = Driver("levee_client", server.pid, [server.http_port])

        if run.has_peers:
            peer = running.enter_context(redis.serve(run.folder / "redis"))
            drivers["BullMQ"] = Driver("bullmq", peer.pid, [peer.port])

        for driver in drivers.values():
            work_off(driver, run.scaled(WARM_UP_JOBS), max(JOBS))
        for concurrency in JOBS:
            compare(run, drivers, concurrency)
