"""Enqueue, lease and complete, and a quiet tenant's wait, beside BullMQ on Redis."""

import shutil
import statistics

from bench import levee, redis
from bench.job_driver import Driver
from bench.run import Run, print_table

PACKAGES = ["redis-server", *([] if shutil.which("npm") else ["nodejs", "npm"])]

JOBS = 100_000
WARM_UP_JOBS = 10_000
ROUNDS = 3
MANY_ACCOUNTS = 1000


def describe_cycles(name: str, jobs: int, rounds: list[dict[str, float]]) -> list[str]:
    rates = sorted(jobs / each["seconds"] for each in rounds)
    cpu = statistics.median(each["cpu_seconds"] for each in rounds) / jobs
    spread = f"{rates[0]:,.0f} to {rates[-1]:,.0f}"
    return [name, f"{statistics.median(rates):,.0f}", spread, f"{cpu * 1e6:.0f} µs"]


def compare_cycles(ours: Driver, theirs: Driver, jobs: int) -> None:
    """Alternates the sides, so that a noisy spell hits all of them."""
    sides = {
        "BullMQ": (theirs, 1),
        "Levee, one account": (ours, 1),
        f"Levee, {MANY_ACCOUNTS:,} accounts in turn": (ours, MANY_ACCOUNTS),
    }
    rounds: dict[str, list[dict[str, float]]] = {name: [] for name in sides}
    for _ in range(ROUNDS):
        for name, (driver, accounts) in sides.items():
            rounds[name].append(driver.run("cycle", jobs=jobs, accounts=accounts))

    seconds = {name: statistics.median(each["seconds"] for each in rounds[name]) for name in sides}
    rows = [
        [*describe_cycles(name, jobs, rounds[name]), f"{seconds['BullMQ'] / seconds[name]:.1f}"]
        for name in sides
    ]
    print_table(
        ["Enqueue, lease and complete", "Jobs a second", "By round", "Server CPU a job", "Ratio"],
        rows,
    )


def compare_quiet_waits(ours: Driver, theirs: Driver, jobs: int) -> None:
    rows = []
    for name, driver in (("BullMQ", theirs), ("Levee", ours)):
        found = driver.run("quiet", jobs=jobs)
        rows.append([name, f"{found['milliseconds']:,.0f} ms", f"{found['overtaken_by']:,.0f}"])
    print_table([f"A quiet tenant's job behind {jobs:,}", "Wait", "Jobs started meanwhile"], rows)


def measure(run: Run) -> None:
    with (
        levee.serve("--data", run.folder / "levee") as our_server,
        redis.serve(run.folder / "redis") as their_server,
    ):
        ours = Driver(our_server)
        theirs = Driver(their_server)
        for driver in (ours, theirs):
            driver.run("cycle", jobs=WARM_UP_JOBS)

        compare_cycles(ours, theirs, run.scaled(JOBS))
        compare_quiet_waits(ours, theirs, run.scaled(JOBS))
