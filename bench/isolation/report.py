"""Turns the outcomes of trials into rows of a table."""

import math
import statistics
from collections.abc import Sequence

from bench.isolation.flood import Throughput
from bench.isolation.probes import KINDS
from bench.isolation.trial import Outcome, Trial
from bench.run import Tail

MOST_TIMES_THE_CONTROL = 3
SHOWN_CHARACTERS = 200

PROBED_HEADER = [
    "One tenant sends",
    "To",
    *(f"{kind}, p50/p99 ms" for kind in KINDS),
    "The control's p99s",
    "Worst ratio",
    "Failed",
    "The flooder, a second",
]
ALONE_HEADER = ["One tenant sends", "To", "A second", "By round", "Levee's ratio to it"]


def milliseconds(value: float) -> str:
    return f"{value:.1f}" if value < 10 else f"{value:,.0f}"


def describe_flooder(throughputs: Sequence[Throughput]) -> str:
    text = ", ".join(f"{each.rate:,.0f} {each.unit}" for each in throughputs)
    refused = sum(each.failures for each in throughputs)
    return f"{text} ({refused:,} refused in all)" if refused else text


def probed_row(trial: Trial, outcome: Outcome) -> list[str]:
    assert outcome.quiet is not None
    assert outcome.control is not None
    quiet, control = outcome.quiet.latencies, outcome.control.latencies

    cells = {
        kind: f"{milliseconds(each.p50_ms)}/{milliseconds(each.p99_ms)}"
        for kind, each in quiet.items()
    }
    worst = max(quiet[kind].p99_ms / control[kind].p99_ms for kind in quiet)
    is_met = worst <= MOST_TIMES_THE_CONTROL and not outcome.quiet.failures
    of_control = f" (control: {outcome.control.failures:,})" if outcome.control.failures else ""
    return [
        trial.row.title,
        trial.system,
        *(cells.get(kind, "") for kind in KINDS),
        ", ".join(milliseconds(each.p99_ms) for each in control.values()),
        f"{worst:.1f}, {'met' if is_met else 'missed'}",
        f"{outcome.quiet.failures:,}{of_control}",
        describe_flooder(outcome.throughputs),
    ]


def main_rates(rounds: Sequence[Outcome]) -> list[float]:
    return sorted(outcome.throughputs[0].rate for outcome in rounds)


def alone_row(trial: Trial, rounds: Sequence[Outcome], ours: Sequence[Outcome]) -> list[str]:
    """`ours` are the rounds of the build under test."""
    rates = main_rates(rounds)
    middle = sorted(rounds, key=lambda outcome: outcome.throughputs[0].rate)[len(rounds) // 2]
    rate = statistics.median_high(rates)
    ratio = statistics.median_high(main_rates(ours)) / rate if rate else math.inf
    return [
        trial.row.title,
        trial.system,
        describe_flooder(middle.throughputs),
        f"{rates[0]:,.0f} to {rates[-1]:,.0f}",
        "" if rounds is ours else f"{ratio:.2f}",
    ]


def causes(trial: Trial, outcome: Outcome) -> list[str]:
    """A line for each party that had a failure."""
    parties = [("quiet tenant", outcome.quiet), ("control", outcome.control)]
    failures = [(name, each.first_failure) for name, each in parties if each and each.failures]
    failures += [("flooder", each.first_failure) for each in outcome.throughputs if each.failures]
    return [
        f"{trial.row.title}; {trial.system}; the {name}'s first failure: "
        f"{cause[:SHOWN_CHARACTERS]!r}"
        for name, cause in failures
    ]


def tails(trial: Trial, rounds: Sequence[Outcome]) -> list[Tail]:
    """The medians of the rounds, for each probe that has one."""
    found = []
    for kind in KINDS:
        pairs = [
            (each.quiet.latencies[kind].p99_ms, each.control.latencies[kind].p99_ms)
            for each in rounds
            if each.quiet and each.control and kind in each.quiet.latencies
        ]
        medians = [statistics.median(side) for side in zip(*pairs, strict=True)]
        if medians and math.inf not in medians:
            found.append(Tail(trial.row.title, trial.system, kind, *medians))
    return found
