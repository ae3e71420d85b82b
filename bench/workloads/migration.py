"""A migration's copy: embedded to embedded, and into Cassandra beside cqlsh COPY FROM."""

import csv
import json
import os
import random
import re
import subprocess
import time
import venv
from collections.abc import Iterator
from pathlib import Path

from bench import corpus, levee
from bench.run import CORES, Run, expect, print_table
from scripts.cassandra import PACKAGES as PACKAGES
from scripts.cassandra.client import cql_session
from scripts.cassandra.cluster import Cluster, temporary_cluster

EMBEDDED_SIZES = [2_000_000, 8_000_000]
CASSANDRA_ROWS = 1_000_000
CHANNELS = 1000
ID_STEP = 500 << 22  # Half a second, so that a channel's ten days hold some 1,700 messages.
BUCKET_IDS = 10 * 86_400_000 << 22

CQLSH = "cqlsh==6.2.2"
CQLSH_TUNING = "NUMPROCESSES = 2 AND MAXBATCHSIZE = 50 AND INGESTRATE = 1000000"
CQLSH_TABLE = """CREATE TABLE peer.{} (channel_id text, bucket int, message_id bigint,
    author_id text, content text, PRIMARY KEY ((channel_id, bucket), message_id))"""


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


def copy(source: Path, url: str, count: int) -> tuple[float, int]:
    """Gives messages a second, from the command's start to its end, and the server's peak MB."""
    with levee.serve("--data", source, cores=CORES) as server:
        command = [str(levee.BINARY), "migrate", "start", "--to", url, "--wait", "--json"]
        started = time.monotonic()
        done = subprocess.run(
            [*command, "--server", server.grpc_address], stdout=subprocess.PIPE, check=True
        )
        seconds = time.monotonic() - started

        expect(json.loads(done.stdout)["work"]["records"] == count, "the copy missed some")
        server.call("POST", "/v1/migration/abort")
        peak_kb = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0]
    return count / seconds, int(peak_kb) // 1024


def install_cqlsh() -> Path:
    """Apart from the other tools, because its driver has the same module name as theirs."""
    folder = Path(os.environ["LEVEE_CACHE"]) / CQLSH.replace("==", "-")
    if not (folder / "bin/cqlsh").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", CQLSH], check=True)
    return folder / "bin/cqlsh"


def copy_with_cqlsh(cluster: Cluster, file: Path, table: str, count: int) -> float:
    with cql_session(cluster.addresses) as session:
        replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
        session.execute(f"CREATE KEYSPACE IF NOT EXISTS peer WITH replication = {replication}")
        session.execute(CQLSH_TABLE.format(table))

    statement = f"COPY peer.{table} (channel_id, bucket, message_id, author_id, content) "
    statement += f"FROM '{file}' WITH {CQLSH_TUNING}"
    command = [str(install_cqlsh()), *cluster.addresses.split(":"), "-e", statement]

    started = time.monotonic()
    report = subprocess.run(command, cwd=file.parent, capture_output=True, text=True, check=True)
    expect(f"{count} rows imported" in report.stdout, report.stdout[-500:] + report.stderr[-500:])
    return count / (time.monotonic() - started)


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
        copy(source, f"cql://{cluster.addresses}/warm_up", count)
        theirs = copy_with_cqlsh(cluster, file, "messages", count)
        ours, peak = copy(source, f"cql://{cluster.addresses}/levee", count)

    work = f"Embedded to Cassandra, {count:,}"
    return [work, f"{ours:,.0f}/s", f"{peak} MB", f"{theirs:,.0f}/s", f"{ours / theirs:.1f}"]


def between_embedded(run: Run, texts: list[str], count: int) -> list[str]:
    source, target = run.folder / f"from-{count}", run.folder / f"to-{count}"
    fill_store(source, count, [json.dumps(text) for text in texts])

    rate, peak = copy(source, f"rocksdb:{target}", count)
    return [f"Embedded to embedded, {count:,}", f"{rate:,.0f}/s", f"{peak} MB", "", ""]


def measure(run: Run) -> None:
    texts = corpus.load_texts(run.corpus)
    rows = [between_embedded(run, texts, run.scaled(size)) for size in EMBEDDED_SIZES]
    rows.append(into_cassandra(run, texts))
    print_table(["Messages copied", "Levee", "Its peak memory", "cqlsh COPY FROM", "Ratio"], rows)
