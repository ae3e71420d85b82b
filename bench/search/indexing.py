"""Each side indexes the whole history, with all the cores."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench import history, process
from bench.levee import Levee
from bench.peers.postgres import Postgres
from bench.run import Lead, Run, print_header, print_row
from bench.search import table
from bench.search.workspace import wait_until_indexed


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    disk_bytes: int

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.seconds + other.seconds,
            self.cpu_seconds + other.cpu_seconds,
            self.disk_bytes + other.disk_bytes,
        )


def cost_of(pid: int, work: Callable[[], object], size: Callable[[], int]) -> Cost:
    """The time ends with the work. CPU and size include what the server then does by itself."""
    os.sync()
    started, cpu_before = time.monotonic(), process.cpu_seconds(pid)
    work()
    seconds = time.monotonic() - started

    process.wait_until_idle(pid)
    return Cost(seconds, process.cpu_seconds(pid) - cpu_before, size())


def report(name: str, count: int, cost: Cost, ours: Cost | None = None) -> None:
    print_row(
        [
            name,
            f"{count / cost.seconds:,.0f}",
            f"{cost.cpu_seconds / count * 1e6:.1f} µs",
            f"{cost.seconds / ours.seconds:.2f}" if ours else "",
            f"{cost.disk_bytes / count:.1f}",
            f"{cost.disk_bytes / ours.disk_bytes:.2f}" if ours else "",
        ]
    )


def index_levee(server: Levee, data: Path) -> Cost:
    def size() -> int:
        return process.folder_bytes(data / "search")

    return cost_of(server.pid, lambda: wait_until_indexed(server), size)


def index_postgres(server: Postgres, count: int, ours: Cost) -> Cost:
    """The B-trees aren't counted, since pages of history would need one without any search."""
    vectors = cost_of(
        server.pid,
        lambda: server.sql(table.VECTORS),
        lambda: table.size_of(server, "searchable") - table.size_of(server, "messages"),
    )
    report("PostgreSQL, the tsvector column", count, vectors, ours)

    server.sql("DROP TABLE messages;" + table.BTREES)
    gin = cost_of(
        server.pid, lambda: server.sql(table.GIN), lambda: table.size_of(server, "by_words")
    )
    report("PostgreSQL, the GIN index", count, gin, ours)
    report("PostgreSQL, both", count, vectors + gin, ours)

    history.settle(server)
    return vectors + gin


def measure(run: Run, count: int, server: Levee, data: Path, peer: Postgres | None) -> None:
    print_header([f"Indexing {count:,}", "A second", "CPU", "Ratio", "Bytes a message", "Ratio"])
    ours = index_levee(server, data)
    report("Levee", count, ours)

    if peer:
        theirs = index_postgres(peer, count, ours)
        run.leads.append(Lead("Indexing", "PostgreSQL", theirs.seconds / ours.seconds))

    peak = process.peak_megabytes(server.pid)
    print(f"\nLevee's memory peaked at {peak:,.0f} MB while it indexed.\n", flush=True)
