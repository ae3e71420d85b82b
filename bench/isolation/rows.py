"""The rows of the table: each flood, and what it needs."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.history import History
from bench.isolation import levee_floods, peers
from bench.isolation.flood import Flood
from bench.isolation.material import Material
from bench.peers.server import Server


@dataclass(frozen=True)
class Row:
    title: str
    of_levee: Callable[[levee_floods.Target], Flood]
    of_peer: Callable[[peers.Peer, Server, Material], Flood] | None = None
    stored: Callable[[Material], History] | None = None  # What the flooded server starts with.
    length: int = 1  # Times --seconds.
    has_protocol: bool = True  # Otherwise it runs once, with probes in the first protocol.
    is_on_cassandra: bool = False  # Then the flooded channel itself is probed.


ROWS = {
    "nothing": Row("Nothing", levee_floods.nothing, peers.nothing),
    "enqueues": Row(
        "Enqueues of 300 jobs of 100 kB", levee_floods.large_enqueues, peers.large_enqueues
    ),
    "batches": Row(
        "Batches of 100 messages of 128 KiB", levee_floods.large_batches, peers.large_batches
    ),
    "sends": Row("Single sends of 128 KiB", levee_floods.large_sends, peers.large_sends),
    "spread-batches": Row("Such batches, over 100 channels", levee_floods.spread_batches),
    "spread-sends": Row("Such sends, over 256 channels", levee_floods.spread_sends),
    "pages": Row(
        "Random pages, 3,000 connections",
        levee_floods.random_pages,
        stored=lambda material: material.long_channel,
    ),
    "jobs": Row("A long flood of small jobs", levee_floods.small_jobs, length=3),
    "followers": Row("2,500 followers of a channel", levee_floods.followers),
    "import": Row("An import", levee_floods.imports, has_protocol=False),
    "backup": Row(
        "A backup",
        levee_floods.backups,
        stored=lambda material: material.large_history,
        has_protocol=False,
    ),
    "migration": Row(
        "A migration",
        levee_floods.migrations,
        stored=lambda material: material.large_history,
        has_protocol=False,
    ),
    "cassandra": Row(
        "3,000 ask for a cursor, on Cassandra", levee_floods.first_cursors, is_on_cassandra=True
    ),
}
