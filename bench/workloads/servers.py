"""One server against three over twelve shards on FoundationDB: rate, failover and fairness."""

import os
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from bench import levee, load, process
from bench.run import Run, expect, print_table
from bench.workloads.foundationdb import (
    WEIGHTS,
    Servers,
    attempts,
    print_shares,
    serve_queue,
    shares_of_time,
)
from scripts.foundationdb import NOT_INSTALLED, Cluster, is_installed, temporary_cluster

PACKAGES: list[str] = []

SHARDS = 12
ACCOUNTS = 240
PAYLOAD = "x" * 200
CLIENTS_BY_BATCH_SIZE = {100: 6, 1: 66}
WARM_UP_SECONDS = 1
ROUNDS = 2

FAIRNESS_PERIODS = 1.5
POLL_SECONDS = 0.02
WAIT_SECONDS = 60


def wait_until(condition: Callable[[], bool], problem: str) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while not condition():
        expect(time.monotonic() < deadline, problem)
        time.sleep(POLL_SECONDS)


def division(server: levee.Levee) -> dict[str, str | None]:
    """The address of each shard's server, by the shard's ID."""
    return {each["id"]: each.get("server") for each in server.call("GET", "/v1/shards")["shards"]}


def is_divided_among(servers: Servers) -> bool:
    counts = Counter(division(servers[0]).values())
    addresses = {server.grpc_address for server in servers}
    return counts.keys() == addresses and min(counts.values()) >= SHARDS / 4


@contextmanager
def serve_shards(run: Run, database: Cluster, count: int) -> Iterator[Servers]:
    """Servers that have divided the empty shards of a new queue."""
    with serve_queue(run, database, count) as servers:
        while len(division(servers[0])) < SHARDS:
            servers[0].call("POST", "/v1/shards", {})
        wait_until(lambda: is_divided_among(servers), "the servers didn't divide the shards")
        yield servers


def place(account: str, target: levee.Levee, index: int = 0) -> None:
    """Moves the account to one of the shards that `target` schedules."""
    shards = [shard for shard, at in division(target).items() if at == target.grpc_address]
    target.call("POST", f"/v1/accounts/{account}/move", {"shard": shards[index]})
    wait_until(lambda: not target.call("GET", "/v1/shards")["moves"], "a move didn't end")


@dataclass
class Contestant:
    """The servers of one queue, and what they have spent in the rounds so far."""

    servers: Servers
    database: Cluster
    client: load.Client
    batch_size: int
    spent: dict[str, float] = field(default_factory=dict)

    def counters(self) -> dict[str, float]:
        found: dict[str, float] = dict(attempts(self.servers))
        found["fdbserver cpu"] = sum(map(process.cpu_seconds, self.database.pids))
        for number, server in enumerate(self.servers):
            found[f"cpu {number}"] = process.cpu_seconds(server.pid)
            found[f"leased {number}"] = server.metric("levee_jobs_total", event="leased")
        return found

    def run(self, seconds: float) -> list[load.Tally]:
        return self.client.run(seconds, [load.FLAT_OUT] * len(self.servers))

    def run_round(self, seconds: float) -> None:
        before = self.counters()
        tallies = self.run(seconds)
        spent = {name: value - before[name] for name, value in self.counters().items()}

        spent["jobs"] = sum(tally.count for tally in tallies) * self.batch_size
        spent["seconds"] = max(tally.seconds for tally in tallies)
        self.spent = {name: self.spent.get(name, 0) + value for name, value in spent.items()}

    @property
    def rate(self) -> float:
        return self.spent["jobs"] / self.spent["seconds"]

    def by_server(self, name: str) -> list[float]:
        return [self.spent[f"{name} {number}"] for number in range(len(self.servers))]

    def shares(self, name: str) -> str:
        amounts = self.by_server(name)
        return ", ".join(f"{amount / sum(amounts):.0%}" for amount in amounts)

    def describe(self, peer: "Contestant") -> dict[str, str]:
        jobs = self.spent["jobs"]
        return {
            "Jobs a request": str(self.batch_size),
            "Servers": str(len(self.servers)),
            "Jobs a second": f"{self.rate:,.0f}",
            "Ratio": f"{self.rate / peer.rate:.2f}",
            "Conflicts a job": f"{self.spent['conflict'] / jobs:.4f}",
            "Commits a job": f"{self.spent['committed'] / jobs:.3f}",
            "Shares of leases": self.shares("leased"),
            "Shares of CPU": self.shares("cpu"),
            "Levee's CPU a job": f"{sum(self.by_server('cpu')) / jobs * 1e6:,.0f} µs",
            "fdbserver's": f"{self.spent['fdbserver cpu'] / jobs * 1e6:,.0f} µs",
        }


def lanes(servers: Servers, accounts: int, batch_size: int) -> list[load.Lane]:
    """The clients are spread evenly over the servers. Each sends the jobs of every account."""
    jobs = [
        {"account": f"tenant-{number % accounts}", "function": "work", "payload": PAYLOAD}
        for number in range(accounts * batch_size)
    ]
    requests = [
        load.http_post("/v1/jobs", {"jobs": jobs[first : first + batch_size]})
        for first in range(0, len(jobs), batch_size)
    ]
    connections = CLIENTS_BY_BATCH_SIZE[batch_size] // len(servers)

    # Lanes that began at the same account would go round the accounts in step.
    starts = [number * len(requests) // len(servers) for number in range(len(servers))]
    return [
        load.Lane(
            "levee-batch", each.http_port, requests[at:] + requests[:at], connections=connections
        )
        for each, at in zip(servers, starts, strict=True)
    ]


def compare(run: Run, database: Cluster, sides: list[Servers], size: int) -> list[dict[str, str]]:
    """Alternates the sides, so that a noisy spell hits both. The first is the peer."""
    with ExitStack() as stack:
        contestants = []
        for servers in sides:
            client = stack.enter_context(load.connect(*lanes(servers, accounts_of(run), size)))
            contestants.append(Contestant(servers, database, client, size))
            contestants[-1].run(WARM_UP_SECONDS)

        for _ in range(ROUNDS):
            for each in contestants:
                each.run_round(run.seconds / ROUNDS)
    return [each.describe(contestants[0]) for each in contestants]


def accounts_of(run: Run) -> int:
    return max(run.scaled(ACCOUNTS), SHARDS)


def measure_rates(run: Run, database: Cluster) -> None:
    with serve_shards(run, database, 1) as one, serve_shards(run, database, 3) as three:
        # So every account exists before the rounds, and a lease always finds jobs.
        for servers in (one, three):
            accounts = [f"tenant-{number}" for number in range(accounts_of(run))]
            servers[0].enqueue({"account": each, "function": "work"} for each in accounts)

        rows = [
            row
            for size in CLIENTS_BY_BATCH_SIZE
            for row in compare(run, database, [one, three], size)
        ]
    print_table(list(rows[0]), [list(row.values()) for row in rows])


def describe_failover(servers: Servers, how: signal.Signals) -> list[str]:
    *survivors, lost = servers
    place("orphan", lost)
    lost.enqueue([{"account": "orphan", "function": "work"}])

    start = time.monotonic()
    os.kill(lost.pid, how)
    os.waitid(os.P_PID, lost.pid, os.WEXITED | os.WNOWAIT)  # Or it might grant the lease itself.

    jobs = survivors[0].call("POST", "/v1/jobs/lease", {"wait_ms": WAIT_SECONDS * 1000})["jobs"]
    expect(len(jobs) == 1, "the lost server's job was never leased")
    until_leased = time.monotonic() - start

    addresses = {each.grpc_address for each in survivors}
    wait_until(lambda: set(division(survivors[0]).values()) <= addresses, "no server took over")
    return [f"{until_leased:.2f} s", f"{time.monotonic() - start:.2f} s"]


def measure_failover(run: Run, database: Cluster) -> None:
    rows = []
    for name, how in [("Is stopped", signal.SIGTERM), ("Is killed", signal.SIGKILL)]:
        with serve_shards(run, database, 3) as servers:
            rows.append([name, *describe_failover(servers, how)])

    header = ["One server of three", "Until its job is leased", "Until the others have its shards"]
    print_table(header, rows)


def measure_fairness(run: Run, database: Cluster) -> None:
    seconds = round(FAIRNESS_PERIODS * run.seconds)
    rows = []

    for name, count in [("One server", 1), ("Three, an account on each", 3)]:
        with serve_shards(run, database, count) as servers:
            # With one server too, each account gets a shard of its own.
            for number, account in enumerate(WEIGHTS):
                place(account, servers[number % count], number)
            rows.append([name, *shares_of_time(servers, seconds, is_balanced=False)])
    print_shares(rows)


def measure(run: Run) -> None:
    if not is_installed():
        print(f"servers was skipped: {NOT_INSTALLED}", file=sys.stderr)
        return

    with temporary_cluster() as database:
        measure_rates(run, database)
        measure_failover(run, database)
        measure_fairness(run, database)
