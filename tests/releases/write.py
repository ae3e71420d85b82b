"""Writes the fixtures of the binary under test. pytest runs this only when it is named."""

import gzip
import json
import re
import subprocess
import tarfile
from pathlib import Path

import pytest
from cql_support import shared_session
from fdb_support import CLUSTER_FILE, fresh_fdb_url
from harness import ANY_PORTS, channel_path, levee, wait_until
from job_client import Jobs
from migration_support import migrate
from release_support import HOME, RELEASES, SERVE, SETTINGS, empty_home, history_of, queue_of
from traffic import import_history

DAY_MS = 86_400_000
RATE_LIMIT = {"limit": 10, "period_ms": DAY_MS, "burst": 20}
BACKOFF = {"initial_ms": 5, "max_ms": 500, "multiplier": 3, "jitter": 0.5}

# Enough for a move to take many steps.
MOVER_JOBS = 40
MOVER_PAYLOAD = "x" * 30_000


@pytest.fixture(scope="module")
def release():
    return RELEASES / levee("--version").stdout.split()[-1]


@pytest.fixture(scope="module")
def answers(release):
    release.mkdir(exist_ok=True)
    found = {}
    yield found
    write_text(release / "answers.json.gz", json.dumps(found, indent=1))


def write_text(file, text):
    file.write_bytes(gzip.compress(text.encode(), mtime=0))


def add_history(server):
    http = server.http()
    import_history(server, ["old", "purged"], 100)
    http.call("POST", channel_path("purged", "purge"), {"before": str(90 << 45)})

    edited, deleted = (http.send("new", text, nonce=text) for text in ["draft", "mistake"])
    http.send("new", "réponse 🌊", reply_to=edited["id"], metadata={"big": 2**70})
    http.call("PATCH", channel_path("new", f"messages/{edited['id']}"), {"content": "edited"})
    http.call("DELETE", channel_path("new", f"messages/{deleted['id']}"))


def add_waiting_jobs(server):
    http = server.http()
    defaults, environment, function = SETTINGS
    http.call("PATCH", defaults, {"defaults": {"key_concurrency": 1, "backoff": BACKOFF}})
    http.call("PATCH", environment, {"weight": 0.5})
    http.call("PATCH", function, {"rate_limit": RATE_LIMIT, "key_rate_limit": RATE_LIMIT})
    http.call("PATCH", "/v1/accounts/acme", {"weight": 4, "concurrency": 7})
    http.call("POST", "/v1/shards", {"tier": "default"})

    jobs = Jobs(http)
    acme = {"account": "acme"}
    jobs.enqueue(
        {**acme, "id": "plain", "payload": {"n": 1}},
        {**acme, "id": "urgent", "priority": 9, "max_attempts": 2, "payload_base64": "AP8="},
        {**acme, "id": "large", "environment": "staging", "payload": "y" * 100_000},
        {**acme, "id": "dead", "function": "fails"},
        {**acme, "id": "completed", "function": "ends"},
        {**acme, "id": "leased", "function": "sync", "key": "k1"},
        {**acme, "id": "behind-the-leased", "function": "sync", "key": "k1"},
        {**acme, "id": "keyed", "key": "k2"},
    )
    (dead,) = jobs.lease(functions=["fails"])
    jobs.report("fail", dead, permanent=True, error="for good")

    mover = {"account": "mover", "function": "moves", "payload": MOVER_PAYLOAD}
    jobs.enqueue(*[{**mover, "id": f"m{number:02}"} for number in range(MOVER_JOBS)])


def add_timed_jobs(server):
    """Those whose state lasts a day from the server's present. Gives the leased ones."""
    jobs = Jobs(server.http())
    jobs.enqueue({"account": "acme", "id": "delayed", "function": "later", "delay_ms": DAY_MS})
    jobs.report("complete", *jobs.lease(functions=["ends"]))

    leased = [jobs.lease(functions=[name], lease_ms=DAY_MS)[0] for name in ["sync", "moves"]]
    return [{"id": job["id"], "lease": job["lease"]} for job in leased]


def kill_during_move(server, has_begun):
    server.http().call("PATCH", "/v1/accounts/mover", {"tier": "gold"})
    while not has_begun():
        pass

    job = {"account": "mover", "function": "late", "id": "late", "delay_ms": DAY_MS}
    Jobs(server.http()).enqueue(job)
    assert "moving_to" in server.http().call("GET", "/v1/accounts/mover"), "too late: run it again"
    server.kill()


def without_machine(member):
    """Leaves out RocksDB's own logs, and the owner."""
    if Path(member.name).name.startswith("LOG"):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def test_embedded(start_server, release, answers):
    names = ["DATEFUDGE", "LD_LIBRARY_PATH", "LD_PRELOAD"]
    values = subprocess.check_output(["datefudge", "2060-01-01", "printenv", *names], text=True)
    in_2060 = dict(zip(names, values.split(), strict=True))

    with empty_home():
        server = start_server(*SERVE, "--rebalance", "off")
        add_history(server)
        add_waiting_jobs(server)
        migrate(server, "start", "--to", f"rocksdb:{HOME / 'new'}", "--rate", 1)
        server.http().send("new", "during the migration")
        server.stop()

        server = start_server(*SERVE, env=in_2060)
        answers["leased"] = add_timed_jobs(server)
        gold_log = max((HOME / "gold/rocksdb").glob("*.log"))
        kill_during_move(server, lambda: gold_log.stat().st_size > len(MOVER_PAYLOAD))

        levee("backup", HOME / "backups", "--data", HOME / "data")
        with tarfile.open(release / "embedded.tar.gz", "w:gz") as archive:
            archive.add(HOME, ".", filter=without_machine)

        server = start_server(*SERVE)
        assert migrate(server, "status")["phase"] == "copy"
        answers["embedded"] = {"history": history_of(server), "queue": queue_of(server)}
        server.stop()


def cells_of(session, table):
    """For each cell, the JSON that inserts it alone, and its write time."""
    keys = [column.name for column in table.primary_key]
    partition = [column.name for column in table.partition_key]
    name = f"{table.keyspace_name}.{table.name}"

    for column in table.columns.values():
        if column.name not in keys:
            columns = ", ".join([*(partition if column.is_static else keys), column.name])
            query = f"SELECT JSON {columns}, writetime({column.name}) AS at FROM {name}"
            for (text,) in session.execute(query):
                cell = json.loads(text)
                if at := cell.pop("at"):
                    yield {"table": table.name, "json": json.dumps(cell), "at": at}

    # Some rows are nothing but their keys.
    if all(column.name in keys or column.is_static for column in table.columns.values()):
        for (text,) in session.execute(f"SELECT JSON {', '.join(keys)} FROM {name}"):
            if None not in json.loads(text).values():
                yield {"table": table.name, "json": text, "at": 1}


def test_keyspace(start_node, url, release, answers):
    server = start_node(1)
    add_history(server)
    answers["keyspace"] = {"history": history_of(server)}
    server.stop()

    name = url.rpartition("/")[2]
    with shared_session() as session:
        keyspace = session.cluster.metadata.keyspaces[name]
        parts = [keyspace, *keyspace.user_types.values(), *keyspace.tables.values()]
        dump = {
            "schema": [part.as_cql_query().replace(name, "$keyspace") for part in parts],
            "cells": [
                cell for table in keyspace.tables.values() for cell in cells_of(session, table)
            ],
        }
    write_text(release / "keyspace.json.gz", json.dumps(dump, indent=1))


def records_of(url):
    prefix = url.rpartition("=")[2]
    command = ["fdbcli", "-C", CLUSTER_FILE, "--exec", f"getrange {prefix}/ {prefix}0 100000"]
    printed = subprocess.check_output(command, text=True)

    def unescaped(text):
        return text.encode().decode("unicode_escape").encode("latin-1")

    rows = re.findall(rf"^`{prefix}(.*?)' is `(.*)'$", printed, re.MULTILINE)
    assert rows, printed
    return [(unescaped(key), unescaped(value)) for key, value in rows]


def test_foundationdb(start_server, data, release):
    urls = {"default": fresh_fdb_url(), "gold": fresh_fdb_url()}
    tiers = [f"--queue={tier}={url}" for tier, url in urls.items()]
    often = ["--rebalance", "dry-run", "--rebalance-interval-ms", 500]

    server = start_server("--data", data, *tiers, *often, *ANY_PORTS)
    add_waiting_jobs(server)
    add_timed_jobs(server)
    wait_until(lambda: server.http().call("GET", "/v1/shards")["shards"][0]["load"])
    server.http().call("POST", "/v1/shards/rebalance", {})

    committed = f'levee_fdb_transactions_total{{database="{urls["gold"]}",outcome="committed"}}'
    http = server.http()
    before = http.metric(committed)
    kill_during_move(server, lambda: http.metric(committed) > before + 3)

    for tier, url in urls.items():
        lines = [f"{key.hex()} {value.hex()}\n" for key, value in records_of(url)]
        write_text(release / f"foundationdb-{tier}.txt.gz", "".join(lines))
