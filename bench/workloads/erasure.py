"""Erasing one user, and an account that holds half of the messages, beside a quiet tenant."""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from bench import corpus, history, levee, load
from bench.isolation import probes
from bench.isolation.calls import HttpCalls
from bench.isolation.report import MOST_TIMES_THE_CONTROL, milliseconds
from bench.run import CORES, Run, expect, print_header, print_row, print_table

PACKAGES: list[str] = []

MESSAGES = 20_000_000
PER_CHANNEL = 2_000
DIFFERENT_LINES = 100_000
SMALL_ACCOUNTS = 100
USER = 7
LARGE_ACCOUNT = "large"

LONGEST_ERASURE_SECONDS = 600
SEND_CHANNELS = 1000
SEND_ROUNDS = 3
SEND_SECONDS = 1

HEADER = [
    "Erasing",
    "Messages",
    "Unreadable after",
    "Done after",
    "Rewritten",
    "The store then",
    *(f"{kind}, p99 ms (control)" for kind in probes.KINDS),
    "Worst ratio",
    "Failed",
]


def add_flags(flags: argparse._ArgumentGroup) -> None:
    flags.add_argument(
        "--erasure-messages",
        type=int,
        default=MESSAGES,
        metavar="N",
        help=f"the size of the store, {MESSAGES:,} by default",
    )


@dataclass(frozen=True)
class Workspace:
    """Each channel says consecutive lines, from a place of its own. A line always has one ID and
    one author, so it is encoded only once."""

    texts: Sequence[str]
    channels: int

    @property
    def large_channels(self) -> range:
        return range(self.channels // 2)

    def name(self, channel: int) -> str:
        is_large = channel in self.large_channels
        account = LARGE_ACCOUNT if is_large else f"small-{channel % SMALL_ACCOUNTS}"
        return f"{account}/{channel}"

    def first_line(self, channel: int) -> int:
        return channel * history.SCATTER % (DIFFERENT_LINES - PER_CHANNEL)

    def messages_of_user(self, channels: range) -> int:
        lines = range(USER, DIFFERENT_LINES, history.AUTHORS)
        firsts = map(self.first_line, channels)
        return sum(first <= line < first + PER_CHANNEL for first in firsts for line in lines)

    def encoded_lines(self) -> Iterator[bytes]:
        past = history.History(self.texts, channels=1, per_channel=DIFFERENT_LINES)
        for line, text in zip(range(DIFFERENT_LINES), itertools.cycle(self.texts)):
            id_, author = past.id(0, line), line % history.AUTHORS
            yield f'"id":"{id_}","author_id":"{author}","content":{json.dumps(text)}}}\n'.encode()

    def write_json_lines(self, file: Path) -> None:
        lines = list(self.encoded_lines())
        with file.open("wb") as out:
            for channel in sorted(range(self.channels), key=self.name):
                start = f'{{"channel_id":"{self.name(channel)}",'.encode()
                first = self.first_line(channel)
                out.write(start + start.join(lines[first : first + PER_CHANNEL]))


def megabytes_in(folder: Path) -> str:
    return f"{sum(each.stat().st_size for each in folder.rglob('*.sst')) / 1e6:,.0f} MB"


def fill(workspace: Workspace, data: Path) -> None:
    started = time.monotonic()
    file = data.with_suffix(".jsonl")
    workspace.write_json_lines(file)
    summary = json.loads(subprocess.check_output(history.import_command(file, data)))
    file.unlink()
    os.sync()

    count = workspace.channels * PER_CHANNEL
    expect(summary["added"] == count, f"the import gave {summary}")
    print(
        f"{count:,} messages in {workspace.channels:,} channels, with {megabytes_in(data)} of "
        f"table files, were loaded in {time.monotonic() - started:.0f} seconds.\n",
        flush=True,
    )


class Erasure:
    """Starts one, and follows it."""

    def __init__(self, server: levee.Levee, subject: dict[str, str]) -> None:
        self.server = server
        self.started = time.monotonic()
        self.status: Any = server.call("POST", "/v1/erasures", subject)
        self.unreadable_after: float | None = None  # It may be late by one of the probes' runs.

    def is_done(self) -> bool:
        self.status = self.server.call("GET", f"/v1/erasures/{self.status['id']}")
        seconds = time.monotonic() - self.started
        expect(seconds < LONGEST_ERASURE_SECONDS, f"the erasure didn't end: {self.status}")

        if self.unreadable_after is None and self.status["state"] != "running":
            self.unreadable_after = seconds
        return bool(self.status["state"] == "done")

    def describe(self) -> list[str]:
        assert self.unreadable_after is not None
        start, end = (datetime.fromisoformat(self.status[key]) for key in ("started", "finished"))
        seconds = (end - start).total_seconds()
        return [
            f"{self.status['counts']['messages']:,}",
            f"{min(self.unreadable_after, seconds):.0f} s",
            f"{seconds:.1f} s",
            f"{self.status['counts']['rewritten_bytes'] / 1e6:,.1f} MB",
        ]


def describe_latencies(quiet: probes.Findings, control: probes.Findings) -> list[str]:
    pairs = [(quiet.latencies[it].p99_ms, control.latencies[it].p99_ms) for it in probes.KINDS]
    worst = max(own / idle for own, idle in pairs)
    is_met = worst <= MOST_TIMES_THE_CONTROL and not quiet.failures
    return [
        *(f"{milliseconds(own)} ({milliseconds(idle)})" for own, idle in pairs),
        f"{worst:.1f}, {'met' if is_met else 'missed'}",
        f"{quiet.failures:,} {quiet.first_failure[:200]}".strip(),
    ]


def measure_erasures(workspace: Workspace, servers: Sequence[levee.Levee], data: Path) -> None:
    large = workspace.large_channels
    of_user = workspace.messages_of_user(range(workspace.channels))
    of_account = len(large) * PER_CHANNEL - workspace.messages_of_user(large)
    subjects = [
        ("One user", {"user": str(USER)}, of_user),
        ("An account with half", {"account": LARGE_ACCOUNT}, of_account),
    ]
    seconds = len(subjects) * LONGEST_ERASURE_SECONDS
    quiet = [probes.of_levee(each, HttpCalls(), workspace.texts, seconds) for each in servers]

    print_header(HEADER)
    with probes.connect(*(each.keeping_every_answer() for each in quiet)) as prober:
        for title, subject, expected in subjects:
            erasure = Erasure(servers[0], subject)
            latencies = describe_latencies(*prober.measure_until(erasure.is_done))

            erased = erasure.status["counts"]["messages"]
            expect(erased == expected, f"{erased:,} messages were erased, not {expected:,}")
            print_row([title, *erasure.describe(), megabytes_in(data), *latencies])
    print()

    left = servers[0].call("GET", f"/v1/channels?account={LARGE_ACCOUNT}")["channels"]
    expect(not left, f"the account still has channels: {left[:3]}")


def measure_sends(texts: Sequence[str], servers: Sequence[levee.Levee]) -> list[str]:
    """The two servers take turns. The first round is a warm-up."""
    numbered = zip(range(SEND_CHANNELS), itertools.cycle(texts))
    sends = [HttpCalls().send(f"sender/{channel}", text) for channel, text in numbered]
    lanes = [load.Lane("http", each.http_port, sends) for each in servers]

    with load.connect(*lanes, shares_cores=True) as client:
        rounds = [
            (
                client.run(SEND_SECONDS, [load.FLAT_OUT, 0])[0].rate,
                client.run(SEND_SECONDS, [0, load.FLAT_OUT])[1].rate,
            )
            for _ in range(1 + SEND_ROUNDS)
        ]
    own, control = map(statistics.median, zip(*rounds[1:], strict=True))
    return [f"{own:,.0f}", f"{control:,.0f}", f"{own / control:.2f}"]


def measure(run: Run) -> None:
    channels = max(2, run.scaled(run.options.erasure_messages) // PER_CHANNEL)
    workspace = Workspace(corpus.load_texts(run.corpus), channels)
    data = run.folder / "levee"
    fill(workspace, data)

    with (
        levee.serve("--data", data, cores=CORES) as server,
        levee.serve("--data", run.folder / "control", cores=CORES) as control,
    ):
        servers = [server, control]
        before = measure_sends(workspace.texts, servers)
        measure_erasures(workspace, servers, data)
        after = measure_sends(workspace.texts, servers)

    print_table(
        ["Sends", "A second", "The control's", "Ratio"],
        [["Before the erasures", *before], ["After them", *after]],
    )
