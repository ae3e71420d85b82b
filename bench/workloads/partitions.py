"""One channel in Cassandra, in one partition and in 10-day buckets, by nodetool tablehistograms."""

import random
from dataclasses import dataclass
from typing import Any

from bench import corpus
from bench.run import Run, expect, print_table
from scripts.cassandra import PACKAGES as PACKAGES
from scripts.cassandra.client import cql_session
from scripts.cassandra.cluster import Node, temporary_cluster

MESSAGES = 12_000
DAYS = 120
BUCKET_DAYS = 10
DAY_MS = 86_400_000
TIME_SHIFT = 22
PAGE = 50
BATCH_ROWS = 100

NEWEST_READS = 5_000
WHOLE_READS = 200
WARM_UP_ROUNDS = 4

KEYSPACE = "partitions"
COLUMNS = "channel_id bigint, bucket int, message_id bigint, author_id bigint, content text"


@dataclass(frozen=True)
class Table:
    """Histograms are kept by table, so each kind of read gets a table of its own."""

    name: str
    bucketed: bool
    whole: bool

    def bucket_of(self, day: int) -> int:
        return day // BUCKET_DAYS if self.bucketed else 0

    @property
    def rows_a_read(self) -> int:
        partition = MESSAGES * BUCKET_DAYS // DAYS if self.bucketed else MESSAGES
        return partition if self.whole else PAGE


def tables_named(prefix: str) -> list[Table]:
    return [
        Table(f"{prefix}_{whole:d}_{bucketed:d}", bucketed, whole)
        for whole in (False, True)
        for bucketed in (False, True)
    ]


def load(session: Any, table: Table, texts: list[str]) -> None:
    session.execute(
        f"CREATE TABLE {table.name} ({COLUMNS}, PRIMARY KEY ((channel_id, bucket), message_id)) "
        "WITH CLUSTERING ORDER BY (message_id DESC)"
    )
    insert = (
        f"INSERT INTO {table.name} (channel_id, bucket, message_id, author_id, content) "
        "VALUES (1, ?, ?, ?, ?);"
    )
    batch = session.prepare(f"BEGIN UNLOGGED BATCH {insert * BATCH_ROWS} APPLY BATCH")

    chance = random.Random(1)
    for first in range(0, MESSAGES, BATCH_ROWS):
        values: list[object] = []
        for number in range(first, first + BATCH_ROWS):
            elapsed_ms = number * DAYS * DAY_MS // MESSAGES
            bucket = table.bucket_of(elapsed_ms // DAY_MS)
            values += [
                bucket,
                elapsed_ms << TIME_SHIFT,
                chance.randrange(100),
                chance.choice(texts),
            ]
        session.execute(batch, values)


def read_in_turn(session: Any, tables: list[Table], count: int) -> None:
    """Reads the newest partition of each table, unpaged so that a read is one sample."""
    queries = {}
    for table in tables:
        queries[table] = session.prepare(
            f"SELECT * FROM {table.name} WHERE channel_id = 1 AND bucket = ? "
            + ("" if table.whole else f"LIMIT {PAGE}")
        )
        queries[table].fetch_size = None

    for _ in range(count):
        for table, query in queries.items():
            rows = session.execute(query, [table.bucket_of(DAYS - 1)]).current_rows
            expect(len(rows) == table.rows_a_read, f"{table.name} gave {len(rows)} rows")


def read_all(session: Any, tables: list[Table], run: Run) -> None:
    read_in_turn(session, [it for it in tables if not it.whole], run.scaled(NEWEST_READS))
    read_in_turn(session, [it for it in tables if it.whole], run.scaled(WHOLE_READS))


def report(node: Node, table: Table) -> list[str]:
    lines = [
        line.split() for line in node.nodetool("tablehistograms", KEYSPACE, table.name).splitlines()
    ]
    rows = {line[0]: line for line in lines if line}

    # The columns: percentile, read and write latency, SSTables, partition size, cell count.
    read_micros = [float(rows[percentile][1]) for percentile in ("50%", "99%", "Max")]
    return [
        "A whole partition" if table.whole else f"Newest {PAGE}",
        f"{BUCKET_DAYS} days" if table.bucketed else "None",
        f"{int(rows['Max'][4]):,} bytes",
        *(f"{micros:,.0f} µs" for micros in read_micros),
    ]


def measure(run: Run) -> None:
    texts = corpus.load_texts(run.corpus)
    measured = tables_named("measured")
    warm_up = tables_named("warm_up")

    with temporary_cluster() as cluster, cql_session(cluster.addresses) as session:
        node = cluster.nodes[0]
        session.execute(
            f"CREATE KEYSPACE {KEYSPACE} "
            "WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 1}"
        )
        session.set_keyspace(KEYSPACE)
        for table in measured + warm_up:
            load(session, table, texts)
        node.nodetool("flush", KEYSPACE)

        for _ in range(WARM_UP_ROUNDS):
            read_all(session, warm_up, run)
        read_all(session, measured, run)
        rows = [report(node, table) for table in measured]

    print_table(["Read", "Buckets", "Largest partition", "Median read", "p99", "Slowest"], rows)
