"""Puts the same work to Levee and its peers, in turns, and prints how each did."""

import statistics
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from bench import load, process
from bench.run import Lead, Run, print_table

ROUNDS = 3
WARM_UP_SECONDS = 3
WRITES_A_SECOND = 100


@dataclass(frozen=True)
class Side:
    name: str
    pid: int
    lane: load.Lane
    writer: load.Lane | None = None  # Writes steadily while `lane` is measured.


@dataclass
class Rounds:
    """One side's runs at full speed."""

    rates: list[float] = field(default_factory=list)
    cpu_microseconds: list[float] = field(default_factory=list)

    def add(self, operations: int, seconds: float, cpu_seconds: float) -> None:
        self.rates.append(operations / seconds)
        self.cpu_microseconds.append(cpu_seconds / operations * 1e6)

    @property
    def rate(self) -> float:
        return statistics.median(self.rates)

    def describe(self) -> list[str]:
        return [
            f"{self.rate:,.0f} ({min(self.rates):,.0f} to {max(self.rates):,.0f})",
            f"{statistics.median(self.cpu_microseconds):.1f} µs",
        ]


@dataclass
class Contestant:
    side: Side
    client: load.Client
    rounds: Rounds = field(default_factory=Rounds)
    paced: list[load.Tally] = field(default_factory=list)

    def run(self, seconds: float, rate: float, *, checks: bool = True) -> load.Tally:
        rates = [rate, WRITES_A_SECOND] if self.side.writer else [rate]
        return self.client.run(seconds, rates, checks=checks)[0]

    def run_flat_out(self, seconds: float) -> None:
        before = process.cpu_seconds(self.side.pid)
        tally = self.run(seconds, load.FLAT_OUT)
        self.rounds.add(tally.count, tally.seconds, process.cpu_seconds(self.side.pid) - before)

    def describe(self) -> list[str]:
        return [
            self.side.name,
            *self.rounds.describe(),
            f"{statistics.median(tally.p50_ms for tally in self.paced):.2f} ms",
            f"{statistics.median(tally.p99_ms for tally in self.paced):.2f} ms",
        ]


def with_ratios(run: Run, work: str, sides: Sequence[tuple[Rounds, list[str]]]) -> list[list[str]]:
    """Adds the first side's lead to each other side's row, which begins with that side's name."""
    (ours, our_row), *peers = sides
    rows = [[*our_row, ""]]
    for theirs, row in peers:
        ratio = ours.rate / theirs.rate
        rows.append([*row, f"{ratio:.2f}"])
        run.leads.append(Lead(work, row[0], ratio))
    return rows


def hold(run: Run, work: str, sides: Sequence[Side]) -> None:
    """Levee is the first side. Latency is taken at one rate for all: half that of the slowest."""
    with ExitStack() as stack:
        contestants = []
        for side in sides:
            lanes = [side.lane, side.writer] if side.writer else [side.lane]
            contestants.append(Contestant(side, stack.enter_context(load.connect(*lanes))))
            contestants[-1].run(WARM_UP_SECONDS, load.FLAT_OUT, checks=False)

        for _ in range(ROUNDS):
            for each in contestants:
                each.run_flat_out(run.seconds)

        pace = int(float(f"{min(each.rounds.rate for each in contestants) / 2:.2g}"))
        for _ in range(ROUNDS):
            for each in contestants:
                each.paced.append(each.run(run.seconds / 2, pace))

    rows = with_ratios(run, work, [(each.rounds, each.describe()) for each in contestants])
    print_table([work, "A second", "Server CPU", f"p50 at {pace:,}/s", "p99", "Ratio"], rows)
