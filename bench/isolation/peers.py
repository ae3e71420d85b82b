"""The floods of large writes, and the probes, for PostgreSQL and Redis in their own protocols."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from bench import history, load, pages
from bench.history import PAGE
from bench.isolation import flood, levee_floods
from bench.isolation.flood import Flood, Stream
from bench.isolation.material import Material
from bench.isolation.probes import DIFFERENT_SENDS, READ, SEND, Probes
from bench.peers import postgres, redis
from bench.peers.server import Server
from bench.run import CORES

QUIET_CHANNEL, FLOODED_CHANNEL = range(2)
AUTHOR = 1

JOBS_TABLE = """CREATE TABLE jobs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    payload text NOT NULL
);"""

Batches = Sequence[Sequence[str]]  # The texts of each request. All have as many.


class Peer(ABC):
    name: str

    @abstractmethod
    def serve(self, folder: Path) -> AbstractContextManager[Server]: ...

    @abstractmethod
    def reads(self, server: Server, channel: int) -> load.Lane: ...

    @abstractmethod
    def sends(self, server: Server, channel: int, batches: Batches, clients: int) -> load.Lane: ...

    @abstractmethod
    def enqueues(self, server: Server, texts: Sequence[str], clients: int) -> load.Lane: ...

    def probes(self, server: Server, lines: Sequence[str]) -> Probes:
        reads = self.reads(server, QUIET_CHANNEL)
        singles = [[line] for line in lines[:DIFFERENT_SENDS]]
        sends = self.sends(server, QUIET_CHANNEL, singles, reads.connections)
        return Probes({READ: reads, SEND: sends})


class Postgres(Peer):
    name = "PostgreSQL"

    @contextmanager
    def serve(self, folder: Path) -> Iterator[Server]:
        folder.mkdir()
        with postgres.serve(folder, CORES) as server:
            server.sql(history.TABLE + history.INDEX + JOBS_TABLE)
            yield server

    def reads(self, server: Server, channel: int) -> load.Lane:
        def is_page(_: int, answer: bytes) -> bool:
            return len(pages.from_postgres(answer)) == PAGE

        greetings = postgres.prepare(history.NEWEST)
        return load.Lane("postgres", server.port, [postgres.execute(channel)], is_page, greetings)

    def sends(self, server: Server, channel: int, batches: Batches, clients: int) -> load.Lane:
        into = "messages (channel_id, author_id, content)"
        return self.inserts(server, into, f"{channel}, {AUTHOR}, ", batches, clients)

    def enqueues(self, server: Server, texts: Sequence[str], clients: int) -> load.Lane:
        return self.inserts(server, "jobs (payload)", "", [texts], clients)

    @staticmethod
    def inserts(server: Server, into: str, fixed: str, batches: Batches, clients: int) -> load.Lane:
        """Each row has the `fixed` values, and then a text."""
        rows = ", ".join(f"({fixed}${number + 1})" for number in range(len(batches[0])))
        greetings = postgres.prepare(f"INSERT INTO {into} VALUES {rows} RETURNING id")
        requests = [postgres.execute(*texts) for texts in batches]
        return load.Lane("postgres", server.port, requests, None, greetings, clients)


class Redis(Peer):
    name = "Redis"

    def serve(self, folder: Path) -> AbstractContextManager[Server]:
        return redis.serve(folder, CORES)

    def reads(self, server: Server, channel: int) -> load.Lane:
        def is_page(_: int, answer: bytes) -> bool:
            return len(pages.from_redis(answer)) == PAGE

        newest = redis.command("XREVRANGE", channel, "+", "-", "COUNT", PAGE)
        return load.Lane("redis", server.port, [newest], is_page)

    def sends(self, server: Server, channel: int, batches: Batches, clients: int) -> load.Lane:
        def request(texts: Sequence[str]) -> bytes:
            adds = b"".join(history.xadd(channel, AUTHOR, text) for text in texts)
            return redis.command("MULTI") + adds + redis.command("EXEC") if texts[1:] else adds

        return load.Lane("redis", server.port, list(map(request, batches)), connections=clients)

    def enqueues(self, server: Server, texts: Sequence[str], clients: int) -> load.Lane:
        push = redis.command("RPUSH", "jobs", *texts)
        return load.Lane("redis", server.port, [push], connections=clients)


PEERS = [Postgres(), Redis()]


def nothing(_peer: Peer, _server: Server, _material: Material) -> Flood:
    return flood.nothing()


def large_enqueues(peer: Peer, server: Server, material: Material) -> Flood:
    texts = material.texts(levee_floods.LARGE_JOBS, levee_floods.LARGE_JOB_BYTES)
    lane = peer.enqueues(server, texts, levee_floods.ENQUEUE_CLIENTS)
    return flood.of_streams(Stream(lane, "MB", len(texts) * flood.megabytes(texts)))


def large_batches(peer: Peer, server: Server, material: Material) -> Flood:
    texts = material.texts(levee_floods.BATCH_MESSAGES, levee_floods.LARGE_MESSAGE_BYTES)
    lane = peer.sends(server, FLOODED_CHANNEL, [texts], levee_floods.BATCH_CLIENTS)
    return flood.of_streams(Stream(lane, "MB", len(texts) * flood.megabytes(texts)))


def large_sends(peer: Peer, server: Server, material: Material) -> Flood:
    texts = material.texts(levee_floods.DIFFERENT_SENDS, levee_floods.LARGE_MESSAGE_BYTES)
    singles = [[text] for text in texts]
    lane = peer.sends(server, FLOODED_CHANNEL, singles, levee_floods.SEND_CLIENTS)
    return flood.of_streams(Stream(lane, "MB", flood.megabytes(texts)))
