"""A large history: importing it, its size on disk, and pages at random, beside PostgreSQL."""

import json
import os
import random
import subprocess
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from bench import contest, corpus, history, levee, load, pages, process
from bench.history import PAGE, History
from bench.peers import postgres
from bench.run import CORES, SERVER_CORES, Lead, Run, expect, print_table

PACKAGES = ["postgresql", "time"]

CHANNELS = 100_000
PER_CHANNEL = 200
DIFFERENT_REQUESTS = 1_000_000
MEMORY = "2GiB"  # As much as PostgreSQL's shared buffers.

BEFORE = f"SELECT * FROM messages WHERE channel_id = $1 AND id < $2 ORDER BY id DESC LIMIT {PAGE}"


@dataclass(frozen=True)
class Load:
    name: str
    seconds: float
    cpu_seconds: float
    disk_bytes: int


def load_levee(run: Run, past: History, data: Path) -> Load:
    file = past.write_json_lines(run.folder / "history.jsonl")
    os.sync()

    spending = run.folder / "spending"
    timer = ["time", "--format=%e %U %S %M", f"--output={spending}"]
    summary = json.loads(subprocess.check_output([*timer, *history.import_command(file, data)]))
    expect(summary["added"] == past.count, f"the import gave {summary}")
    file.unlink()

    seconds, user, system, peak_kib = map(float, spending.read_text().split())
    print(f"The import's memory peaked at {peak_kib * 1024 / 1e6:,.0f} MB.\n")

    return Load("Levee", seconds, user + system, process.folder_bytes(data))


def load_postgres(run: Run, past: History, server: postgres.Postgres) -> list[Load]:
    """Leaves the table of the second way, whose index is the smaller."""
    file = past.write_csv(run.folder / "history.csv")
    copy = history.COPY.format(file)
    ways = {
        "PostgreSQL COPY": history.TABLE + history.INDEX + copy,
        "PostgreSQL COPY, index afterwards": history.TABLE + copy + history.INDEX,
    }

    loads = []
    server.move_to(CORES)
    for name, statements in ways.items():
        server.sql("SET client_min_messages = error; DROP TABLE IF EXISTS messages")
        os.sync()

        started, cpu_before = time.monotonic(), process.cpu_seconds(server.pid)
        server.sql(statements)
        seconds = time.monotonic() - started
        cpu_seconds = process.cpu_seconds(server.pid) - cpu_before

        disk_bytes = int(server.sql("SELECT pg_total_relation_size('messages')"))
        loads.append(Load(name, seconds, cpu_seconds, disk_bytes))

    file.unlink()
    history.settle(server)
    server.move_to(SERVER_CORES)
    return loads


def report_loads(run: Run, count: int, ours: Load, theirs: list[Load]) -> None:
    rows = []
    for each in (ours, *theirs):
        speed, size = each.seconds / ours.seconds, each.disk_bytes / ours.disk_bytes
        rows.append(
            [
                each.name,
                f"{count / each.seconds:,.0f}",
                f"{each.cpu_seconds / count * 1e6:.1f} µs",
                "" if each is ours else f"{speed:.2f}",
                f"{each.disk_bytes / count:.1f}",
                "" if each is ours else f"{size:.2f}",
            ]
        )
    header = [f"Loading {count:,}", "A second", "CPU", "Ratio", "Bytes a message", "Ratio"]
    print_table(header, rows)

    run.leads.extend(Lead("Import", each.name, each.seconds / ours.seconds) for each in theirs)
    if theirs:
        run.leads.append(Lead("Disk", "PostgreSQL", theirs[-1].disk_bytes / ours.disk_bytes))


def random_pages(
    run: Run, past: History, ours: levee.Levee, peer: postgres.Postgres | None
) -> None:
    chance = random.Random(1)
    places = [
        (chance.randrange(past.channels), chance.randrange(PAGE, past.per_channel))
        for _ in range(DIFFERENT_REQUESTS)
    ]

    lane = load.Lane(
        "http",
        ours.http_port,
        [load.http_get(f"/v1/channels/{at[0]}/messages?before={past.id(*at)}") for at in places],
        lambda request, answer: pages.from_json(answer) == past.page_before(*places[request]),
    )
    sides = [contest.Side("Levee", ours.pid, lane)]

    if peer:
        lane = load.Lane(
            "postgres",
            peer.port,
            [postgres.execute(at[0], past.id(*at)) for at in places],
            lambda request, got: pages.from_postgres(got) == past.page_before(*places[request]),
            postgres.prepare(BEFORE),
        )
        sides.append(contest.Side("PostgreSQL", peer.pid, lane))

    contest.hold(run, "Page at a random place", sides)
    print(f"Levee's memory peaked at {process.peak_megabytes(ours.pid):,.0f} MB.\n")


def measure(run: Run) -> None:
    past = History(corpus.load_texts(run.corpus), run.scaled(CHANNELS), PER_CHANNEL)
    data = run.folder / "levee"

    with ExitStack() as stack:
        peer = stack.enter_context(postgres.serve(run.folder)) if run.has_peers else None
        our_load = load_levee(run, past, data)
        report_loads(run, past.count, our_load, load_postgres(run, past, peer) if peer else [])

        ours = stack.enter_context(levee.serve("--data", data, "--memory", MEMORY))
        random_pages(run, past, ours, peer)
