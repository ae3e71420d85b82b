"""A migration's copy: embedded to embedded, and into Cassandra beside cqlsh COPY FROM."""

import csv
import json
import os
import random
import statistics
import subprocess
import time
import venv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import corpus, levee, process
from bench.run import CORES, Run, expect, print_table
from scripts.cassandra import PACKAGES as PACKAGES
from scripts.cassandra.client import cql_session
from scripts.cassandra.cluster import Cluster, temporary_cluster

EMBEDDED_SIZES = [2_000_000, 8_000_000]
CASSANDRA_ROWS = 1_000_000
CHANNELS = 1000
ROUNDS = 3
WARM_UP_ROUNDS = 6  # Of --seconds each. The JVM needs about a minute of each side's load.
ID_STEP = 500 << 22  # Half a second, so that a channel's ten days hold some 1,700 messages.
BUCKET_IDS = 10 * 86_400_000 << 22

CQLSH = "cqlsh==6.2.2"
CQLSH_TUNING = "NUMPROCESSES = 2 AND MAXBATCHSIZE = 50 AND INGESTRATE = 1000000"
CQLSH_TABLE = """CREATE TABLE peer.messages (channel_id text, bucket int, message_id bigint,
    author_id text, content text, PRIMARY KEY ((channel_id, bucket), message_id))"""


@dataclass(frozen=True)
class Copy:
    rate: float  # Messages a second, from the command's start to its end.
    peak_megabytes: float


def history(count: int, texts: list[str]) -> Iterator[tuple[str, int, str, str]]:
    """Channel by channel, which is the order that cqlsh batches best."""
    chance = random.Random(1)
    for channel in range(CHANNELS):
        for number in range(channel, count, CHANNELS):
            yield f"c{channel}", number * ID_STEP, f"u{number % 9973}", chance.choice(texts)


def fill_store(folder: Path, count: int, texts: list[str]) -> None:
    """`texts` are JSON already."""
    command = [str(levee.BINARY), "import", "-", "--data", str(folder)]
    line = '{"channel_id":"%s","id":%d,"author_id":"%s","content":%s}\n'

    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as load:
        assert load.stdin is not None
        load.stdin.writelines(line % row for row in history(count, texts))
    expect(load.returncode == 0, "the import failed")


def copy(source: Path, url: str, count: int) -> Copy:
    with levee.serve("--data", source, cores=CORES) as server:
        started = time.monotonic()
        server.command("migrate", "start", "--to", url, "--wait")
        outcome = Copy(count / (time.monotonic() - started), process.peak_megabytes(server.pid))

        status = server.command("migrate", "verify", "--wait")
        expect(status["phase"] == "verified", f"the copy differs from its source: {status}")
        server.call("POST", "/v1/migration/abort")
        return outcome


def install_cqlsh() -> Path:
    """Apart from the other tools, because its driver has the same module name as theirs."""
    folder = Path(os.environ["LEVEE_CACHE"]) / CQLSH.replace("==", "-")
    if not (folder / "bin/cqlsh").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", CQLSH], check=True)
    return folder / "bin/cqlsh"


def execute(cluster: Cluster, *statements: str) -> None:
    with cql_session(cluster.addresses) as session:
        for statement in statements:
            session.execute(statement, timeout=60)


# Both sides find their tables made, and drop them, so that neither meets the other's compactions.
def copy_with_cqlsh(cluster: Cluster, file: Path, count: int) -> float:
    replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
    execute(cluster, f"CREATE KEYSPACE peer WITH replication = {replication}", CQLSH_TABLE)

    statement = "COPY peer.messages (channel_id, bucket, message_id, author_id, content) "
    statement += f"FROM '{file}' WITH {CQLSH_TUNING}"
    command = [str(install_cqlsh()), *cluster.addresses.split(":"), "-e", statement]

    started = time.monotonic()
    report = subprocess.run(command, cwd=file.parent, capture_output=True, text=True, check=True)
    seconds = time.monotonic() - started

    expect(f"{count} rows imported" in report.stdout, report.stdout[-500:] + report.stderr[-500:])
    execute(cluster, "DROP KEYSPACE peer")
    return count / seconds


def copy_with_levee(cluster: Cluster, source: Path, count: int) -> Copy:
    url = f"cql://{cluster.addresses}/levee?replication=1"
    with levee.serve("--messages", url, "--data", source.with_name("schema-maker")) as server:
        server.call("GET", "/v1/channels")

    outcome = copy(source, url, count)
    execute(cluster, "DROP KEYSPACE levee")
    return outcome


def describe(work: str, copies: Sequence[Copy]) -> list[str]:
    rates = sorted(each.rate for each in copies)
    return [
        work,
        f"{statistics.median(rates):,.0f}/s",
        f"{rates[0]:,.0f} to {rates[-1]:,.0f}",
        f"{max(each.peak_megabytes for each in copies):,.0f} MB",
    ]


def into_cassandra(run: Run, texts: list[str]) -> list[str]:
    count = run.scaled(CASSANDRA_ROWS)
    source = run.folder / "for-cassandra"
    fill_store(source, count, [json.dumps(text) for text in texts])

    file = run.folder / "rows.csv"
    with file.open("w", newline="") as out:
        rows = csv.writer(out, escapechar="\\", doublequote=False, quoting=csv.QUOTE_NONNUMERIC)
        for channel, id_, author, text in history(count, texts):
            rows.writerow([channel, id_ // BUCKET_IDS, id_, author, text])

    with temporary_cluster() as cluster:
        with_levee = partial(copy_with_levee, cluster, source, count)
        with_cqlsh = partial(copy_with_cqlsh, cluster, file, count)

        for side in (with_levee, with_cqlsh):
            warm_at = time.monotonic() + WARM_UP_ROUNDS * run.seconds
            while time.monotonic() < warm_at:
                side()
        rounds = [(with_levee(), with_cqlsh()) for _ in range(ROUNDS)]

    ours, theirs = zip(*rounds, strict=True)
    their_rate = statistics.median(theirs)
    ratio = statistics.median(each.rate for each in ours) / their_rate
    row = describe(f"Embedded to Cassandra, {count:,}", ours)
    return [*row, f"{their_rate:,.0f}/s", f"{ratio:.1f}"]


def between_embedded(run: Run, texts: list[str], count: int) -> list[str]:
    source = run.folder / f"from-{count}"
    fill_store(source, count, [json.dumps(text) for text in texts])

    copies = [copy(source, f"rocksdb:{source}-to-{number}", count) for number in range(ROUNDS)]
    return [*describe(f"Embedded to embedded, {count:,}", copies), "", ""]


def measure(run: Run) -> None:
    texts = corpus.load_texts(run.corpus)
    rows = [between_embedded(run, texts, run.scaled(size)) for size in EMBEDDED_SIZES]
    rows.append(into_cassandra(run, texts))

    header = ["Messages copied", "Levee", "By round", "Peak memory", "cqlsh COPY FROM", "Ratio"]
    print_table(header, rows)
