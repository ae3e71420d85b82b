"""A hot channel, quiet ones beside it, and single sends, with PostgreSQL, Redis and nginx."""

import random
import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from bench import contest, corpus, history, levee, load, pages, process
from bench.contest import Side
from bench.history import AUTHORS, NEWEST, PAGE, History, xadd
from bench.peers import nginx, postgres, redis
from bench.peers.server import Server
from bench.run import Run, print_table

PACKAGES = ["nginx", "postgresql", "redis-server"]

CHANNELS = 10_000
PER_CHANNEL = 200
DIFFERENT_REQUESTS = 100_000
HOT_LINES = 1000  # What a hot channel says, round and round.
HOT_READS_A_SECOND = 20_000
QUIET_READS_A_SECOND = 1000

# Each contest has a hot channel of its own, whose newest page is then all from its writer.
HTTP_CHANNEL, GRPC_CHANNEL, NOISY_CHANNEL = HOT_CHANNELS = range(3)

INSERT = "INSERT INTO messages (channel_id, author_id, content) VALUES ($1, $2, $3) RETURNING id"


@dataclass(frozen=True)
class Send:
    channel: int
    author: int
    text: str


@dataclass(frozen=True)
class Peers:
    postgres: Server
    redis: Server


Builds = dict[str, levee.Levee]  # The running builds by name, the one under test first.


def path(channel: int) -> str:
    return f"/v1/channels/{channel}/messages"


def levee_sends(server: levee.Levee, sends: Sequence[Send], connections: int) -> load.Lane:
    requests = [
        load.http_post(path(send.channel), {"author_id": str(send.author), "content": send.text})
        for send in sends
    ]
    return load.Lane("http", server.http_port, requests, connections=connections)


def postgres_sends(server: Server, sends: Sequence[Send], connections: int) -> load.Lane:
    requests = [postgres.execute(send.channel, send.author, send.text) for send in sends]
    greetings = postgres.prepare(INSERT)
    return load.Lane("postgres", server.port, requests, None, greetings, connections)


def redis_sends(server: Server, sends: Sequence[Send], connections: int) -> load.Lane:
    requests = [xadd(send.channel, send.author, send.text) for send in sends]
    return load.Lane("redis", server.port, requests, connections=connections)


@dataclass(frozen=True)
class HotChannel:
    """One connection writes to it, while the others read its newest page."""

    number: int
    lines: list[str]

    @property
    def sends(self) -> list[Send]:
        return [Send(self.number, author, text) for author, text in enumerate(self.lines)]

    def checker(self, texts_of: Callable[[bytes], list[str]]) -> Callable[[int, bytes], bool]:
        twice = self.lines * 2
        windows = {tuple(twice[start : start + PAGE][::-1]) for start in range(len(self.lines))}
        return lambda _, answer: tuple(texts_of(answer)) in windows

    def over_http(self, name: str, server: levee.Levee) -> Side:
        requests = [load.http_get(path(self.number))]
        reads = load.Lane("http", server.http_port, requests, self.checker(pages.from_json))
        return Side(name, server.pid, reads, levee_sends(server, self.sends, 1))

    def over_grpc(self, name: str, server: levee.Levee) -> Side:
        id_ = str(self.number).encode()
        call = load.grpc_call("/levee.v1.Messages/ListMessages", bytes([0x0A, len(id_)]) + id_)
        reads = load.Lane("grpc", server.grpc_port, [call], self.checker(pages.from_grpc))
        return Side(name, server.pid, reads, levee_sends(server, self.sends, 1))

    def in_postgres(self, server: Server) -> Side:
        requests = [postgres.execute(self.number)]
        is_right = self.checker(pages.from_postgres)
        reads = load.Lane("postgres", server.port, requests, is_right, postgres.prepare(NEWEST))
        return Side("PostgreSQL", server.pid, reads, postgres_sends(server, self.sends, 1))

    def in_redis(self, server: Server) -> Side:
        requests = [redis.command("XREVRANGE", self.number, "+", "-", "COUNT", PAGE)]
        reads = load.Lane("redis", server.port, requests, self.checker(pages.from_redis))
        return Side("Redis", server.pid, reads, redis_sends(server, self.sends, 1))


@contextmanager
def static_copy(run: Run, server: levee.Levee, hot: HotChannel) -> Iterator[Side]:
    """nginx, with a page of the hot channel as a file. Nothing writes to it."""
    for send in hot.sends:
        server.call("POST", path(hot.number), {"author_id": send.author, "content": send.text})
    page = server.fetch("GET", path(hot.number))

    with nginx.serve(run.folder / "nginx", page) as peer:
        reads = load.Lane(
            "http", peer.port, [load.http_get(nginx.PATH)], lambda _, got: got == page
        )
        yield Side("nginx", peer.pid, reads)


def hot_pages(run: Run, ours: Builds, peers: Peers | None, lines: list[str]) -> None:
    hot = HotChannel(HTTP_CHANNEL, lines)
    with ExitStack() as stack:
        sides = [hot.over_http(*each) for each in ours.items()]
        if peers:
            sides += [hot.in_postgres(peers.postgres), hot.in_redis(peers.redis)]
            sides.append(stack.enter_context(static_copy(run, ours[run.builds[0].name], hot)))
        contest.hold(run, "Hot page, HTTP", sides)

    hot = HotChannel(GRPC_CHANNEL, lines)
    sides = [hot.over_grpc(*each) for each in ours.items()]
    if peers:
        sides.append(hot.in_postgres(peers.postgres))
    contest.hold(run, "Hot page, gRPC", sides)


def quiet_pages(run: Run, build: str, server: levee.Levee, past: History, lines: list[str]) -> None:
    channels = list(range(len(HOT_CHANNELS), past.channels))
    random.Random(1).shuffle(channels)

    def is_right(request: int, answer: bytes) -> bool:
        return pages.from_json(answer) == past.page_before(channels[request], past.per_channel)

    requests = [load.http_get(path(channel)) for channel in channels]
    quiet = load.Lane("http", server.http_port, requests, is_right)
    noisy = HotChannel(NOISY_CHANNEL, lines).over_http(build, server)
    assert noisy.writer is not None

    loads = {
        "Idle": [QUIET_READS_A_SECOND, 0, 0],
        f"{HOT_READS_A_SECOND:,} reads a second": [QUIET_READS_A_SECOND, HOT_READS_A_SECOND, 0],
        f"Those, and {contest.WRITES_A_SECOND} writes a second": [
            QUIET_READS_A_SECOND,
            HOT_READS_A_SECOND,
            contest.WRITES_A_SECOND,
        ],
    }
    tallies: dict[str, list[load.Tally]] = {name: [] for name in loads}
    with load.connect(quiet, noisy.lane, noisy.writer) as client:
        client.run(contest.WARM_UP_SECONDS, max(loads.values()), checks=False)
        for _ in range(contest.ROUNDS):
            for name, rates in loads.items():
                tallies[name].append(client.run(run.seconds, rates)[0])

    p50s = [statistics.median(each.p50_ms for each in found) for found in tallies.values()]
    p99s = [statistics.median(each.p99_ms for each in found) for found in tallies.values()]
    rows = [
        [name, f"{p50:.2f} ms", f"{p99:.2f} ms", f"{p99 / p99s[0]:.2f}"]
        for name, p50, p99 in zip(loads, p50s, p99s, strict=True)
    ]
    print_table([f"{build}'s hot channel", "p50 of quiet channels", "p99", "p99 over idle"], rows)


def single_sends(run: Run, ours: Builds, peers: Peers | None, past: History) -> None:
    chance = random.Random(2)
    sends = [
        Send(chance.randrange(past.channels), chance.randrange(AUTHORS), chance.choice(past.texts))
        for _ in range(DIFFERENT_REQUESTS)
    ]

    sides = [Side(name, each.pid, levee_sends(each, sends, 64)) for name, each in ours.items()]
    if peers:
        sides += [
            Side("PostgreSQL", peers.postgres.pid, postgres_sends(peers.postgres, sends, 64)),
            Side("Redis", peers.redis.pid, redis_sends(peers.redis, sends, 64)),
        ]
    contest.hold(run, "Durable send", sides)


@contextmanager
def filled_peers(run: Run, past: History) -> Iterator[Peers]:
    with postgres.serve(run.folder) as tables, redis.serve(run.folder / "redis") as streams:
        file = past.write_csv(run.folder / "history.csv")
        tables.sql(history.TABLE + history.COPY.format(file) + history.INDEX)
        history.settle(tables)

        rows = past.rows(past.texts)
        redis.run_all(streams, (xadd(channel, author, text) for channel, _, author, text in rows))
        yield Peers(tables, streams)


def measure(run: Run) -> None:
    past = History(corpus.load_texts(run.corpus), run.scaled(CHANNELS), PER_CHANNEL)
    lines = random.Random(3).choices(past.texts, k=HOT_LINES)

    with ExitStack() as stack:
        ours: Builds = {}
        for number, build in enumerate(run.builds):
            data = history.fill_levee(past, run.folder / f"levee-{number}", build.binary)
            ours[build.name] = stack.enter_context(levee.serve("--data", data, binary=build.binary))
        peers = stack.enter_context(filled_peers(run, past)) if run.has_peers else None

        hot_pages(run, ours, peers, lines)
        for name, server in ours.items():
            quiet_pages(run, name, server, past, lines)
        single_sends(run, ours, peers, past)
        for name, server in ours.items():
            print(f"{name}'s memory peaked at {process.peak_megabytes(server.pid):,.0f} MB.\n")
