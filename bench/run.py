"""What every workload is given, and how it reports."""

import argparse
import os
import resource
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# The server under test gets the first half of the cores, and the load the second.
CORES = sorted(os.sched_getaffinity(0))
SERVER_CORES = CORES[: max(1, len(CORES) // 2)]
CLIENT_CORES = CORES[len(CORES) // 2 :]


@dataclass(frozen=True)
class Lead:
    """How many times better than a peer Levee did."""

    work: str
    peer: str
    ratio: float


@dataclass(frozen=True)
class Tail:
    """A quiet tenant's p99 beside a flood, and on an idle server at the same time."""

    flood: str
    system: str
    probe: str
    p99_ms: float
    control_p99_ms: float


@dataclass(frozen=True)
class Build:
    """A binary of Levee, and what the tables call it."""

    name: str
    binary: Path


@dataclass(frozen=True)
class Run:
    folder: Path  # Empty, and removed afterwards.
    seconds: int
    scale: float
    corpus: Path | None
    has_peers: bool
    builds: Sequence[Build]  # The one under test, and then the baselines.
    options: argparse.Namespace  # Has the flags that a workload's `add_flags` declared.
    leads: list[Lead]  # What the workloads have found so far, for the plot.
    tails: list[Tail]  # The same.

    def scaled(self, amount: int) -> int:
        return max(1, round(amount * self.scale))


def pinned(cores: Sequence[int], *command: object) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, cores)), *map(str, command)]


def allow_many_connections() -> None:
    """Raises the soft limit on open files, for this process and those that it starts."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))


def expect(condition: bool, problem: str) -> None:
    """A figure for wrong answers would mean nothing, so this ends the run."""
    if not condition:
        raise SystemExit(f"bench: {problem}")


def print_row(cells: Sequence[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(header: Sequence[str]) -> None:
    print_row(header)
    print_row(["---"] * len(header))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """As Markdown, ready for the docs."""
    print_header(header)
    for cells in rows:
        print_row(cells)
    print(flush=True)
