"""Enqueue, lease and complete, and a quiet account's wait, beside four other queues."""

import base64
import json
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from bench import contest, levee, load, process
from bench.job_driver import Driver
from bench.peers import beanstalkd, postgres, redis
from bench.run import Run, print_table

PACKAGES = ["beanstalkd", "postgresql", "redis-server"]

JOBS = 100_000
WARM_UP_JOBS = 10_000
MANY_ACCOUNTS = 1000
PAYLOADS = 10_000
PAYLOAD_NOISE_BYTES = 135  # As Base64, with its number and braces, about 200 bytes of JSON.

FLOOD = 1_000_000
WORKERS = 16
RUN_MS = 20
QUIET_JOBS_A_SECOND = 1000 // RUN_MS


@dataclass
class Cycler:
    name: str
    driver: Driver
    accounts: int = 1
    rounds: contest.Rounds = field(default_factory=contest.Rounds)

    def cycle(self, jobs: int) -> None:
        found = self.driver.run("cycle", jobs=jobs, accounts=self.accounts)
        self.rounds.add(jobs, found["seconds"], found["cpu_seconds"])


@contextmanager
def peer_drivers(run: Run) -> Iterator[dict[str, Driver]]:
    with redis.serve(run.folder / "redis") as lists, postgres.serve(run.folder) as tables:
        yield {
            "BullMQ": Driver("bullmq", lists.pid, [lists.port]),
            "pg-boss": Driver("pg_boss", tables.pid, [tables.port]),
            "graphile-worker": Driver("graphile_worker", tables.pid, [tables.port]),
        }


def batches(run: Run, builds: dict[str, Driver], peers: dict[str, Driver]) -> None:
    """The sides take turns, so that a noisy spell hits all of them."""
    spread = [Cycler(name, each, MANY_ACCOUNTS) for name, each in builds.items()]
    together = [Cycler(name, each) for name, each in builds.items()]
    without_accounts = [Cycler(name, each) for name, each in peers.items()]

    for each in (*together, *without_accounts):
        each.driver.run("cycle", jobs=WARM_UP_JOBS)
    for _ in range(contest.ROUNDS):
        for each in (*spread, *together, *without_accounts):
            each.cycle(run.scaled(JOBS))

    for work, ours in [
        (f"Jobs, 100 a request, over {MANY_ACCOUNTS:,} accounts", spread),
        ("Jobs, 100 a request, in one account", together),
    ]:
        sides = [
            (each.rounds, [each.name, *each.rounds.describe()])
            for each in (*ours, *without_accounts)
        ]
        rows = contest.with_ratios(run, work, sides)
        print_table([work, "A second", "Server CPU", "Ratio"], rows)


def singles(run: Run, servers: dict[str, levee.Levee]) -> None:
    chance = random.Random(1)
    payloads = [
        {"n": number, "text": base64.b64encode(chance.randbytes(PAYLOAD_NOISE_BYTES)).decode()}
        for number in range(PAYLOADS)
    ]

    jobs = [{"account": "tenant-0", "function": "work", "payload": each} for each in payloads]
    enqueues = [load.http_post("/v1/jobs", {"jobs": [job]}) for job in jobs]
    sides = [
        contest.Side(name, each.pid, load.Lane("levee-job", each.http_port, enqueues))
        for name, each in servers.items()
    ]

    with ExitStack() as stack:
        if run.has_peers:
            peer = stack.enter_context(beanstalkd.serve(run.folder / "beanstalkd"))
            puts = [beanstalkd.put(json.dumps(each).encode()) for each in payloads]
            lane = load.Lane("beanstalkd-job", peer.port, puts)
            sides.append(contest.Side("beanstalkd", peer.pid, lane))
        contest.hold(run, "Jobs, one a request", sides)


def one_quiet_job(run: Run, drivers: dict[str, Driver]) -> None:
    rows = []
    for name, driver in drivers.items():
        found = driver.run("quiet", jobs=run.scaled(JOBS))
        rows.append([name, f"{found['milliseconds']:,.0f} ms", f"{found['overtaken_by']:,.0f}"])
    print_table([f"One job behind {run.scaled(JOBS):,}", "Wait", "Jobs started meanwhile"], rows)


def quiet_account(run: Run, builds: dict[str, Driver]) -> None:
    samples = contest.ROUNDS * run.seconds * QUIET_JOBS_A_SECOND
    flood = max(run.scaled(FLOOD), 2 * samples * WORKERS)

    rows = []
    for name, driver in builds.items():
        driver.run("fill", jobs=flood)
        found = driver.run("saturated", workers=WORKERS, run_ms=RUN_MS, samples=samples)
        waits = [f"{found[figure]:.1f} ms" for figure in ("p50_ms", "p99_ms")]
        rows.append([name, f"{flood:,}", str(WORKERS), f"{RUN_MS} ms", *waits])

    header = ["", "Jobs ahead", "Workers", "A job runs", "p50 of a quiet account's wait", "p99"]
    print_table(header, rows)


def measure(run: Run) -> None:
    with ExitStack() as running:
        servers = {
            build.name: running.enter_context(
                levee.serve("--data", run.folder / f"levee-{number}", binary=build.binary)
            )
            for number, build in enumerate(run.builds)
        }
        builds = {name: Driver.of(server) for name, server in servers.items()}

        with ExitStack() as stack:
            peers = stack.enter_context(peer_drivers(run)) if run.has_peers else {}
            batches(run, builds, peers)
            if peers:
                one_quiet_job(run, builds | {"BullMQ": peers["BullMQ"]})

        singles(run, servers)
        quiet_account(run, builds)
        for name, server in servers.items():
            print(f"{name}'s memory peaked at {process.peak_megabytes(server.pid):,.0f} MB.\n")
