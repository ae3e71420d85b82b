"""Thousands of listeners on one channel, beside nginx with Nchan."""

import statistics
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from bench import contest, corpus, levee, load, process
from bench.live import fan_out, stream
from bench.live.fan_out import Side
from bench.peers import nchan
from bench.run import Run, print_table

LISTENERS = 5000
WIDEST_WINDOW = 64  # The most messages in flight: sent, but not yet with every listener.
WARM_UP_SECONDS = 1
RATE_SHARE_OF_SECONDS = 0.3
LATENCY_SHARE_OF_SECONDS = 0.5

CHANNEL = "hot"
SAMPLE_CHANNEL = "try"  # As long a name, so that its event is as large.


@dataclass(frozen=True)
class Contestant:
    side: Side
    client: fan_out.Client


@dataclass
class FlatOut:
    """One side's runs at full speed."""

    contestant: Contestant
    rounds: contest.Rounds = field(default_factory=contest.Rounds)
    client_shares: list[float] = field(default_factory=list)

    def run(self, seconds: float, window: int) -> None:
        side, client = self.contestant.side, self.contestant.client
        server_before = process.cpu_seconds(side.pid)
        client_before = process.cpu_seconds(client.pid)
        done = client.run(seconds, load.FLAT_OUT, window)

        self.rounds.add(done.count, done.seconds, process.cpu_seconds(side.pid) - server_before)
        self.client_shares.append((process.cpu_seconds(client.pid) - client_before) / done.seconds)

    def describe(self) -> list[str]:
        rates, _ = self.rounds.describe()
        return [
            self.contestant.side.name,
            rates,
            f"{statistics.median(self.rounds.cpu_microseconds):.2f} µs",
            f"{statistics.median(self.client_shares):.0%}",
        ]


def compare_rates(run: Run, contestants: Sequence[Contestant], window: int) -> float:
    """Returns the slowest side's deliveries a second."""
    sides = [FlatOut(each) for each in contestants]
    for _ in range(contest.ROUNDS):
        for each in sides:
            each.run(run.seconds * RATE_SHARE_OF_SECONDS, window)

    work = f"Deliveries, {window} in flight"
    rows = contest.with_ratios(run, work, [(each.rounds, each.describe()) for each in sides])
    print_table([work, "A second", "Server CPU", "The client's core", "Ratio"], rows)
    return min(each.rounds.rate for each in sides)


def compare_latencies(run: Run, contestants: Sequence[Contestant], pace: float) -> None:
    seconds = run.seconds * LATENCY_SHARE_OF_SECONDS
    rounds = [
        [each.client.run(seconds, pace, WIDEST_WINDOW) for each in contestants]
        for _ in range(contest.ROUNDS)
    ]

    rows = [
        [
            each.side.name,
            f"{statistics.median(done.p50_ms for done in own):.1f} ms",
            f"{statistics.median(done.p99_ms for done in own):.1f} ms",
        ]
        for each, own in zip(contestants, zip(*rounds, strict=True), strict=True)
    ]
    print_table([f"Send to delivery, at {pace:g} sends a second", "p50", "p99"], rows)


def compare(run: Run, sides: Sequence[Side], listeners: int) -> None:
    with ExitStack() as stack:
        contestants = []
        for side in sides:
            client = stack.enter_context(fan_out.connect(side, listeners))
            client.run(WARM_UP_SECONDS, load.FLAT_OUT, WIDEST_WINDOW)
            contestants.append(Contestant(side, client))

        print(f"{listeners:,} listeners follow one channel.\n")
        compare_rates(run, contestants, WIDEST_WINDOW)
        slowest = compare_rates(run, contestants, window=1)
        compare_latencies(run, contestants, pace=float(f"{slowest / listeners / 2:.2g}"))


def event_for(server: levee.Levee, message: object) -> object:
    """The data that Levee delivers for such a message."""
    with stream.listen(server, f"channel={SAMPLE_CHANNEL}") as events:
        server.fetch("POST", f"/v1/channels/{SAMPLE_CHANNEL}/messages", message)
        return stream.next_sent(events)


def measure(run: Run) -> None:
    listeners = run.scaled(LISTENERS)
    texts = sorted(corpus.load_texts(run.corpus), key=len)
    message = {"author_id": "1", "content": f"{fan_out.NUMBER} {texts[len(texts) // 2]}"}

    with ExitStack() as stack:
        # One channel's quota is less than half of this limit.
        flags = ["--data", run.folder / "channel", "--max-streams", 4 * listeners]
        server = stack.enter_context(levee.serve(*flags))
        path = stream.events_path(f"channel={CHANNEL}")
        send = load.http_post(f"/v1/channels/{CHANNEL}/messages", message)
        sides = [Side("Levee", server.pid, server.http_port, path, send)]

        if run.has_peers:
            peer = stack.enter_context(nchan.serve(run.folder / "nchan", listeners))
            send = load.http_post(nchan.SEND_PATH, event_for(server, message))
            sides.append(Side("Nchan", peer.pid, peer.port, nchan.LISTEN_PATH, send))

        compare(run, sides, listeners)
