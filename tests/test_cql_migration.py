"""`levee migrate` to, from and between keyspaces of a real cluster."""

import json
import signal

import pytest
from cql_support import ACCESS, needs_cql, shared_session, temporary_keyspace
from harness import channel_path, levee, wait_until
from migration_support import (
    CHANNELS,
    complete,
    migrate,
    move_under_load,
    move_with_the_copier_killed,
    refusal,
    run_migrate,
    status_when,
)
from traffic import Traffic, import_history

from scripts.cassandra.cluster import SHORT_LIVED, temporary_cluster

pytestmark = [needs_cql, pytest.mark.timeout(400)]


@pytest.fixture
def start_ring(start_node):
    return lambda: [start_node(number, "--node-id", number) for number in range(2)]


def keyspace_of(url):
    return url.rsplit("/", 1)[1]


def test_embedded_to_cql(start_node, url):
    server = start_node(0, messages=None)
    traffic = move_under_load([server], url)
    assert any("dropped the history" in line for line in server.log)

    traffic.check(start_node(1))


def test_cql_to_embedded_and_the_old_keyspace_is_dropped(start_node, url, tmp_path):
    new = f"rocksdb:{tmp_path.resolve()}/new"
    server = start_node(0)
    traffic = move_under_load([server], new)

    statement = migrate(server, "status")["drop_statement"]
    assert statement in levee("migrate", "status", "--server", server.grpc_address).stdout
    server.stop()

    with shared_session() as session:
        session.execute(statement)
        keyspaces = session.execute("SELECT keyspace_name FROM system_schema.keyspaces")
        assert keyspace_of(url) not in [row.keyspace_name for row in keyspaces]
    traffic.check(start_node(0, messages=new))


def test_cql_to_cql_with_another_bucket_width_on_a_ring(start_ring):
    nodes = start_ring()
    assert "without --peers" in refusal(nodes[0], "start", "--to", "rocksdb:anywhere")

    with temporary_keyspace() as new:
        traffic = move_under_load(nodes, new + "?bucket=1d")

        nodes[1].restart()
        assert migrate(nodes[1], "status")["serving"] == new + "?bucket=1d"
        traffic.check(nodes[1])


def test_the_copier_killed_repeatedly(start_node, url):
    with temporary_keyspace() as new:
        move_with_the_copier_killed(start_node(0), new)


def test_another_node_takes_over_from_a_dead_coordinator(start_ring):
    first, second = start_ring()
    import_history(first, CHANNELS, 100)

    with temporary_keyspace() as new:
        migrate(first, "start", "--to", new, "--rate", 1)
        first.kill()
        wait_until(lambda: "is down" in run_migrate(second, "status").stdout)
        assert "take over" in refusal(second, "abort")

        assert migrate(second, "resume", "--rate", 0, "--wait")["coordinator"] == 1
        complete(second)
        assert len(second.http().history("c")) == 100


def test_the_target_down_for_a_while(start_node):
    server = start_node(0, messages=None)
    import_history(server, CHANNELS, 2000)
    traffic = Traffic([server], CHANNELS)

    with temporary_cluster(java_options=SHORT_LIVED) as cluster:
        with traffic.running():
            migrate(server, "start", "--to", f"cql://{cluster.addresses}/chat", "--rate", 300)
            status_when(server, lambda status: status.get("work", {}).get("records"))

            cluster.stop(signal.SIGKILL)
            status_when(server, lambda status: status["missed_writes"] > 20 and "problem" in status)
            assert "open ranges" in refusal(server, "cutover")

        # No traffic meanwhile, or the number of writes to replay would depend on the machine.
        cluster.start()
        status_when(server, lambda status: "problem" not in status)

        with traffic.running():
            migrate(server, "resume", "--rate", 0, "--wait")
            complete(server)

        traffic.check(server)


def test_a_missing_an_extra_and_a_changed_row_are_found_and_repaired(start_node, url):
    server = start_node(0, messages=None)
    http = server.http()
    missing, changed, kept = (http.send("c", text) for text in ["missing", "changed", "kept"])
    extra_id = int(kept["id"]) + 1
    migrate(server, "start", "--to", url, "--wait", "--sample-percent", 100)
    migrate(server, "verify", "--wait")

    with shared_session() as session:
        table = f"{keyspace_of(url)}.messages"
        bucket = session.execute(f"SELECT bucket FROM {table}").one().bucket
        where = f"WHERE channel_id = 'c' AND bucket = {bucket} AND message_id ="
        session.execute(f"DELETE FROM {table} {where} {missing['id']}")
        for id_ in [changed["id"], extra_id]:
            body = f"{{version: {id_}, author_id: 'u1', content: 'planted'}}"
            session.execute(f"UPDATE {table} SET body = {body} {where} {id_}")

    # A live read finds those that it touches, and the full comparison finds all three.
    http.page("c", before=changed["id"])
    sampled = status_when(server, lambda status: status["mismatches"] >= 2)
    assert sampled["first_mismatches"] == [
        {"channel_id": "c", "ids": [missing["id"], changed["id"]]}
    ]

    done = run_migrate(server, "verify", "--wait")
    assert done.returncode == 1
    found = json.loads(done.stdout)["first_mismatches"][0]["ids"]
    assert found == [missing["id"], changed["id"], str(extra_id)]
    assert "3 mismatches open" in refusal(server, "cutover")

    assert migrate(server, "verify", "--repair", "--wait")["repaired"] == 3
    complete(server)
    assert http.history("c") == [missing, changed, kept]

    edited = http.call("PATCH", channel_path("c", f"messages/{changed['id']}"), {"content": "new"})
    assert http.history("c") == [missing, edited, kept]


def delete_one_by_one(session, table, partition, ids):
    """A row tombstone for each ID."""
    size = 500
    delete = f"DELETE FROM {table} WHERE {partition} AND message_id IN ?"
    statement = session.prepare(delete)
    for start in range(0, len(ids), size):
        session.execute(statement, [ids[start : start + size]])


def test_a_partition_of_tombstones_needs_no_operator(start_node, url, tmp_path):
    server = start_node(0)
    ids = [1, 150_000]
    lines = [{"channel_id": "c", "id": id_, "author_id": "u1", "content": "left"} for id_ in ids]
    server.http().call("POST", "/v1/messages/import", {"messages": lines})

    with shared_session() as session:
        table = f"{keyspace_of(url)}.messages"
        bucket = session.execute(f"SELECT bucket FROM {table}").one().bucket
        delete_one_by_one(
            session, table, f"channel_id = 'c' AND bucket = {bucket}", range(2, 110_000)
        )
        with pytest.raises(Exception, match="READ_TOO_MANY_TOMBSTONES"):
            session.execute(f"SELECT * FROM {table}")

    migrate(server, "start", "--to", f"rocksdb:{tmp_path}/new", "--wait", "--max-latency-ms", 0)
    complete(server)
    assert [int(each["id"]) for each in server.http().history("c")] == ids


@pytest.fixture
def foreign(url):
    """A session in a keyspace that Levee has had no part in."""
    with shared_session() as session:
        replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
        session.execute(f"CREATE KEYSPACE {keyspace_of(url)} WITH replication = {replication}")
        session.set_keyspace(keyspace_of(url))
        yield session


def test_adopting_a_bucketed_table_with_a_half_row_and_tombstones(server, http, foreign, url):
    foreign.execute(
        "CREATE TABLE chat (channel_id bigint, bucket int, message_id bigint, author_id bigint, "
        "content text, edited_at timestamp, pinned boolean, "
        "PRIMARY KEY ((channel_id, bucket), message_id)) WITH CLUSTERING ORDER BY (message_id DESC)"
    )
    insert = foreign.prepare("INSERT INTO chat JSON ? DEFAULT UNSET")
    channel, big = 2**60 + 1, 2**55
    rows = [
        {"bucket": n // 100, "message_id": big + n, "author_id": 7, "content": f'"é" {n}'}
        for n in range(600)
    ]
    rows[1] |= {"edited_at": "2020-01-02 03:04:05.678Z", "pinned": True}
    rows.append({"bucket": 0, "message_id": 5, "content": "an edit that raced a delete"})
    for row in rows:
        foreign.execute(insert, [json.dumps(row | {"channel_id": channel})])
    delete_one_by_one(foreign, "chat", f"channel_id = {channel} AND bucket = 3", range(110_000))

    done = server.cli("import", url, "--table", "chat", check=False, env=ACCESS)
    assert done.returncode == 1
    assert f"channel_id {channel}, message_id 5: author_id is required" in done.stderr
    assert "600 added" in done.stdout

    history = http.history(str(channel))
    assert [(int(each["id"]), each["content"]) for each in history] == [
        (row["message_id"], row["content"]) for row in rows[:600]
    ]
    assert history[1]["edited_timestamp"] == "2020-01-02T03:04:05.678Z"
    assert history[1]["metadata"] == {"pinned": True}


def test_adoption_reads_the_time_of_an_edit_as_it_is_stored(server, http, foreign, url):
    foreign.execute(
        "CREATE TABLE edits (room text, id bigint, author text, body text, edited_at timestamp, "
        "PRIMARY KEY (room, id))"
    )
    microseconds_by_mistake = 1_577_934_245_678_000
    times = ["null", 1_577_934_245_000, -1, microseconds_by_mistake, -(2**63)]
    for number, edited_at in enumerate(times):
        foreign.execute(
            "INSERT INTO edits (room, id, author, body, edited_at) "
            f"VALUES ('r', {number}, 'u1', '', {edited_at})"
        )

    done = server.cli("import", url, "--table", "edits", check=False, env=ACCESS)
    assert [each.get("edited_timestamp") for each in http.history("r")] == [
        None,
        "2020-01-02T03:04:05.000Z",
        "1969-12-31T23:59:59.999Z",
    ]
    assert ("id 3: " in done.stderr, "id 4: " in done.stderr) == (True, True)


def test_adopting_a_plain_table_by_a_mapping(server, http, foreign, url, tmp_path):
    foreign.execute(
        'CREATE TABLE log (room text, seq bigint, "Who" uuid, said text, PRIMARY KEY (room, seq))'
    )
    foreign.execute("CREATE TABLE odd (room text, seq timeuuid, PRIMARY KEY (room, seq))")
    who = "123e4567-e89b-12d3-a456-426614174000"
    foreign.execute(f"""INSERT INTO log (room, seq, "Who", said) VALUES ('r', 1, {who}, 'hi')""")

    def adopt(table, *options):
        return server.cli("import", url, "--table", table, *options, check=False, env=ACCESS)

    assert "give --map author_id=COLUMN, with one of Who, said" in adopt("log").stderr
    assert "no column 'who'" in adopt("log", "--map", "author_id=who").stderr
    assert "where the id is a bigint" in adopt("odd").stderr
    assert "has no table 'typo'" in adopt("typo").stderr

    mapping = ["--map", "author_id=Who,content=said"]
    assert "1 added" in adopt("log", *mapping, "--checkpoints", tmp_path / "done").stdout
    assert "read 0" in adopt("log", *mapping, "--checkpoints", tmp_path / "done").stdout
    assert "1 already there" in adopt("log", *mapping).stdout
    assert [(each["author_id"], each["content"]) for each in http.history("r")] == [(who, "hi")]
