"""1,000 readers of one channel, through three Levee nodes and straight from Cassandra."""

import json
import random
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from bench import corpus, levee
from bench.run import CORES, Run, allow_many_connections, expect, print_table
from scripts.cassandra import PACKAGES as PACKAGES
from scripts.cassandra.client import cql_session
from scripts.cassandra.cluster import temporary_cluster

CLIENTS = levee.BUILD_FOLDER / "levee_herd_clients"
KEYSPACE = "herd"
LEVEE_NODES = 3
READERS = 1000
QUIET_CHANNELS = 500  # As in herd_clients/, which also names the channels.
QUIET_READS_A_SECOND = 50
PAGE = 50
READ_SPACING_MS = 15  # Less than it takes to serve the herd once, so it costs the readers nothing.
ROUNDS = 3
WARM_UP_ROUNDS = 5  # The JVM needs about a minute of load.


@dataclass(frozen=True)
class Figures:
    pages_a_second: float
    database_reads_a_second: float
    pages_a_database_read: float
    pages_a_page_query: float  # Leaves out the reads that sends make, and the bucket index.
    hot_p99_ms: float
    quiet_p99_ms: float
    writes_p99_ms: float
    failures: int


def database_reads(session: Any) -> int:
    """Every query in the keyspace, whatever it was for, by Cassandra's own count."""
    query = "SELECT count FROM system_views.coordinator_read_latency WHERE keyspace_name = %s"
    nodes = session.cluster.metadata.all_hosts()
    return sum(row[0] for node in nodes for row in session.execute(query, [KEYSPACE], host=node))


def page_queries(nodes: list[levee.Levee]) -> float:
    return sum(node.metric("levee_store_reads_total") for node in nodes)


def run_clients(target: str, seconds: int, session: Any, nodes: list[levee.Levee]) -> Figures:
    reads_before, queries_before = database_reads(session), page_queries(nodes)
    command = [CLIENTS, target, seconds, READERS, QUIET_READS_A_SECOND]
    outcome = json.loads(subprocess.check_output(list(map(str, command))))
    reads = database_reads(session) - reads_before
    queries = reads if target.startswith("cql:") else page_queries(nodes) - queries_before

    hot, quiet, writes = outcome["hot"], outcome["quiet"], outcome["writes"]
    pages = sum(each["count"] - each["failures"] for each in (hot, quiet))
    return Figures(
        pages_a_second=pages / outcome["seconds"],
        database_reads_a_second=reads / outcome["seconds"],
        pages_a_database_read=pages / reads,
        pages_a_page_query=pages / queries,
        hot_p99_ms=hot["p99_ms"],
        quiet_p99_ms=quiet["p99_ms"],
        writes_p99_ms=writes["p99_ms"],
        failures=sum(each["failures"] for each in (hot, quiet, writes)),
    )


@contextmanager
def serve_ring(url: str, run: Run) -> Iterator[list[levee.Levee]]:
    with ExitStack() as stack:
        nodes = []
        for number in range(LEVEE_NODES):
            own = ["--messages", url, "--node-id", number, "--data", run.folder / str(number)]
            spacing = ["--read-spacing-ms", READ_SPACING_MS]
            nodes.append(stack.enter_context(levee.serve(*own, *spacing, cores=CORES)))
        yield nodes


def load(node: levee.Levee, texts: list[str]) -> None:
    chance = random.Random(1)
    for channel in ["hot", *(f"quiet-{number}" for number in range(QUIET_CHANNELS))]:
        messages = [
            {"channel_id": channel, "author_id": f"u{chance.randrange(100)}", "content": text}
            for text in chance.choices(texts, k=PAGE)
        ]
        sent = node.call("POST", "/v1/messages/batch", {"messages": messages})["messages"]
        page = node.call("GET", f"/v1/channels/{channel}/messages")["messages"]
        expect(page == sent[::-1], f"channel {channel} doesn't hold what was sent")


def compare(run: Run, replicas: int) -> None:
    with temporary_cluster(replicas) as cluster, cql_session(cluster.addresses) as session:
        url = f"cql://{cluster.addresses}/{KEYSPACE}?replication={replicas}"
        with serve_ring(url, run) as nodes:
            load(nodes[0], corpus.load_texts(run.corpus))
            addresses = ",".join(node.http_address for node in nodes)

            for target in (url, addresses):
                run_clients(target, WARM_UP_ROUNDS * run.seconds, session, nodes)

            # In turns, so that a noisy spell hits both.
            rounds = [
                [run_clients(target, run.seconds, session, nodes) for target in (addresses, url)]
                for _ in range(ROUNDS)
            ]

    def row(title: str, field: str) -> list[str]:
        cells = [title]
        for side in zip(*rounds, strict=True):
            values = sorted(getattr(figures, field) for figures in side)
            cells.append(
                f"{statistics.median(values):,.0f} ({values[0]:,.0f} to {values[-1]:,.0f})"
            )
        return cells

    print_table(
        [f"Cassandra nodes and replicas: {replicas}", "Through Levee", "Straight to Cassandra"],
        [
            row("Pages a second", "pages_a_second"),
            row("Database reads a second", "database_reads_a_second"),
            row("Pages for each database read", "pages_a_database_read"),
            row("Pages for each query of a page", "pages_a_page_query"),
            row("p99 of quiet channels, ms", "quiet_p99_ms"),
            row("p99 of the hot page, ms", "hot_p99_ms"),
            row("p99 of the writes, ms", "writes_p99_ms"),
            row("Failed requests", "failures"),
        ],
    )


def measure(run: Run) -> None:
    allow_many_connections()
    for replicas in (1, 3):
        compare(run, replicas)
