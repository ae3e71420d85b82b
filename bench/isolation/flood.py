"""What a flood is, and the two ways to run one: in the load client, or as a repeated command."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

from bench import load


@dataclass(frozen=True)
class Throughput:
    unit: str
    rate: float  # Units a second. What failed isn't counted.
    failures: int = 0
    first_failure: str = ""


# Floods for so many seconds, and waits for what is then under way.
Flooder = Callable[[float], list[Throughput]]

# Entering it makes the flooder ready, and leaving it disconnects.
Flood = AbstractContextManager[Flooder]


@dataclass(frozen=True)
class Stream:
    """One kind of a flood's requests."""

    lane: load.Lane
    unit: str
    units_an_item: float = 1
    rate: float = load.FLAT_OUT


@contextmanager
def of_streams(*streams: Stream) -> Iterator[Flooder]:
    def flood(seconds: float) -> list[Throughput]:
        tallies = client.run(seconds, [each.rate for each in streams])
        return [throughput(*pair) for pair in zip(streams, tallies, strict=True)]

    lanes = [replace(each.lane, may_fail=True) for each in streams]
    lanes = [lane if lane.is_right else replace(lane, sample_seconds=math.inf) for lane in lanes]
    with load.connect(*lanes, shares_cores=True) as client:
        yield flood


def throughput(stream: Stream, tally: load.Tally) -> Throughput:
    rate = tally.items * stream.units_an_item / tally.seconds
    return Throughput(stream.unit, rate, tally.failures, tally.first_failure)


@contextmanager
def of_repeats(unit: str, task: Callable[[int], float]) -> Iterator[Flooder]:
    """`task` is given the number of the repeat, and returns how many units it did."""
    numbers = itertools.count()

    def flood(seconds: float) -> list[Throughput]:
        start = time.monotonic()
        units = 0.0
        while time.monotonic() < start + seconds:
            units += task(next(numbers))
        return [Throughput(unit, units / (time.monotonic() - start))]

    yield flood


@contextmanager
def nothing() -> Iterator[Flooder]:
    yield lambda _: []


def megabytes(texts: Sequence[str]) -> float:
    """Of one of the texts, on average."""
    return sum(len(text.encode()) for text in texts) / len(texts) / 1e6
