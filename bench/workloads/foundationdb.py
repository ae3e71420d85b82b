"""Transactions, conflicts and fairness with one and three servers on FoundationDB."""

import itertools
import random
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from bench import levee
from bench.job_driver import Driver
from bench.run import CORES, Run, expect, print_table
from scripts import foundationdb

PACKAGES: list[str] = []

JOBS = 5000
SINGLE_JOBS = 1500
SINGLE_CLIENTS = 64
MANY_ACCOUNTS = 1000

OUTCOMES = {
    "committed": "Commits a job",
    "read": "Read-only",
    "conflict": "Conflicts",
    "claimed": "Claims",
}

WORKERS = 12
JOB_SECONDS = {"heavy": 0.2, "quick": 0.2, "slow": 0.8}
WEIGHTS = {"heavy": 2, "quick": 1, "slow": 1}
FAIRNESS_PERIODS = 3
WAKE_UPS = 51

Servers = Sequence[levee.Levee]
prefixes = itertools.count()


@contextmanager
def serve_queue(run: Run, database: foundationdb.Cluster, count: int) -> Iterator[Servers]:
    """Servers that share a new, empty queue."""
    prefix = f"bench_{next(prefixes)}"
    tier = f"default=fdb:{database.cluster_file}?prefix={prefix}"

    with ExitStack() as stack:
        folders = [run.folder / f"{prefix}_{number}" for number in range(count)]
        yield [
            stack.enter_context(levee.serve("--data", folder, "--queue", tier, cores=CORES))
            for folder in folders
        ]


def attempts(servers: Servers) -> Counter[str]:
    """By outcome."""
    counts: Counter[str] = Counter()
    for server in servers:
        for outcome in OUTCOMES:
            counts[outcome] += int(server.metric("levee_fdb_transactions_total", outcome=outcome))
    return counts


def measure_transactions(run: Run, database: foundationdb.Cluster) -> None:
    loads = {
        "100 a request": {"jobs": run.scaled(JOBS)},
        "1 a request": {"jobs": run.scaled(SINGLE_JOBS), "batch": 1, "clients": SINGLE_CLIENTS},
    }
    rows = []

    for (name, load), accounts, count in itertools.product(
        loads.items(), (1, MANY_ACCOUNTS), (1, 3)
    ):
        with serve_queue(run, database, count) as servers:
            before = attempts(servers)
            found = Driver.of(*servers).run("cycle", accounts=accounts, **load)
            spent = attempts(servers) - before

        jobs = load["jobs"]
        each = [f"{spent[outcome] / jobs:.3f}" for outcome in OUTCOMES]
        rows.append([name, f"{accounts:,}", str(count), *each, f"{jobs / found['seconds']:,.0f}"])

    print_table(["Jobs", "Accounts", "Servers", *OUTCOMES.values(), "Jobs a second"], rows)


def work(choose: Callable[[], levee.Levee], end: float) -> Counter[str]:
    """Gives the milliseconds that each account has had of it, with the requests' own time."""
    worked: Counter[str] = Counter()
    while (start := time.monotonic()) < end:
        jobs = choose().call("POST", "/v1/jobs/lease", {"wait_ms": 10_000})["jobs"]
        expect(len(jobs) == 1, "a worker got no job")

        account = jobs[0]["account"]
        time.sleep(JOB_SECONDS[account])
        choose().call("POST", "/v1/jobs/complete", {"jobs": [{"lease": jobs[0]["lease"]}]})
        worked[account] += round((time.monotonic() - start) * 1000)
    return worked


def shares_of_time(servers: Servers, seconds: int, is_balanced: bool) -> list[str]:
    for account, weight in WEIGHTS.items():
        servers[0].call("PATCH", f"/v1/accounts/{account}", {"weight": weight})
        for _ in range(seconds):
            batch = [{"account": account, "function": "f"}] * round(WORKERS / JOB_SECONDS[account])
            servers[0].call("POST", "/v1/jobs", {"jobs": batch})

    def run_worker(number: int) -> Counter[str]:
        own = servers[number % len(servers)]
        return work(lambda: random.choice(servers) if is_balanced else own, end)

    end = time.monotonic() + seconds
    with ThreadPoolExecutor(WORKERS) as pool:
        worked = sum(pool.map(run_worker, range(WORKERS)), Counter())
    return [f"{worked[account] / worked.total():.1%}" for account in WEIGHTS]


def print_shares(rows: Sequence[Sequence[str]]) -> None:
    accounts = [f"Weight {WEIGHTS[each]}, {JOB_SECONDS[each]} s a job" for each in WEIGHTS]
    fair = [f"{each / sum(WEIGHTS.values()):.1%}" for each in WEIGHTS.values()]
    print_table(["Share of worker time", *accounts], [["By weight", *fair], *rows])


def measure_fairness(run: Run, database: foundationdb.Cluster) -> None:
    rows = []
    for name, count, is_balanced in [
        ("One server", 1, False),
        ("Three, each worker on one", 3, False),
        ("Three, each request to any", 3, True),
    ]:
        with serve_queue(run, database, count) as servers:
            seconds = FAIRNESS_PERIODS * run.seconds
            rows.append([name, *shares_of_time(servers, seconds, is_balanced)])

    print_shares(rows)


def seconds_to_wake(producer: levee.Levee, consumer: levee.Levee) -> float:
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(consumer.call, "POST", "/v1/jobs/lease", {"wait_ms": 10_000})
        time.sleep(0.1)

        start = time.perf_counter()
        producer.call("POST", "/v1/jobs", {"jobs": [{"function": "f"}]})
        (job,) = poll.result()["jobs"]
        seconds = time.perf_counter() - start

    consumer.call("POST", "/v1/jobs/complete", {"jobs": [{"lease": job["lease"]}]})
    return seconds


def measure_wake_ups(run: Run, database: foundationdb.Cluster) -> None:
    with serve_queue(run, database, 2) as servers:
        rounds = [[seconds_to_wake(servers[0], each) for each in servers] for _ in range(WAKE_UPS)]

    medians = [f"{statistics.median(times) * 1000:.0f} ms" for times in zip(*rounds, strict=True)]
    print_table(
        [f"Median of {WAKE_UPS}", "On the same server", "On another"],
        [["From an enqueue to the waiting poll's reply", *medians]],
    )


def measure(run: Run) -> None:
    if not foundationdb.is_installed():
        print(f"foundationdb was skipped: {foundationdb.NOT_INSTALLED}", file=sys.stderr)
        return

    with foundationdb.temporary_cluster() as database:
        measure_transactions(run, database)
        measure_fairness(run, database)
        measure_wake_ups(run, database)
