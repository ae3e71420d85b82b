"""`levee migrate` moves, compares and repairs all that a chat keeps beside its messages."""

import itertools
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from cql_support import needs_cql, temporary_keyspace
from harness import ANY_PORTS, channel_path, levee, wait_until
from job_client import Jobs
from migration_support import complete, migrate, refusal, run_migrate, status_when

USERS = ["ann", "bob", "cy"]
CHANNELS = ["acme/team", "acme/unused"]


@pytest.fixture
def new(tmp_path):
    return tmp_path.resolve() / "new"


def team(rest):
    return channel_path("acme/team", rest)


def settings_path(channel):
    return channel_path(channel, "").rstrip("/")


def start_chat(http):
    """Leaves every kind of record, some of them removed. Gives the ID of the thread's parent."""
    for channel, user in itertools.product(CHANNELS, USERS):
        http.call("PUT", channel_path(channel, f"members/{user}"))
    http.call("DELETE", channel_path("acme/unused", "members/cy"))
    http.call("PATCH", settings_path("acme/team"), {"metadata": {"topic": "releases"}})

    parent = http.send("acme/team", "question")["id"]
    replies = [http.send("acme/team", text, reply_to=parent, mentions=["ann"]) for text in "abc"]
    http.call("DELETE", team(f"messages/{replies[2]['id']}"))
    http.call("POST", team("members/bob/read"), {"id": replies[0]["id"]})

    for user in USERS:
        http.call("PUT", team(f"messages/{parent}/reactions/eyes/{user}"))
    http.call("DELETE", team(f"messages/{parent}/reactions/eyes/cy"))
    for pinned in [replies[1]["id"], parent]:
        http.call("PUT", team(f"pins/{pinned}"))
    return parent


def change_chat(http, parent):
    """Adds, replaces and removes records."""
    http.call("PUT", team(f"messages/{parent}/reactions/tada/ann"))
    http.call("DELETE", team(f"messages/{parent}/reactions/eyes/bob"))
    http.call("PUT", team(f"messages/{parent}/reactions/eyes/cy"))
    http.call("DELETE", team(f"pins/{parent}"))
    http.call("PATCH", settings_path("acme/team"), {"metadata": {"topic": "bugs"}})
    http.call("DELETE", team("members/cy"))
    http.call("PUT", channel_path("acme/unused", "members/cy"))

    reply = http.send("acme/team", "d", reply_to=parent, mentions=["bob"])
    http.call("POST", team("members/ann/read"), {"id": reply["id"]})


def chat_of(http, parent):
    """All that a client can read."""
    paths = [
        team("messages"),
        team("pins"),
        team(f"messages/{parent}/replies"),
        team(f"messages/{parent}/reactions/eyes"),
        team(f"messages/{parent}/reactions/tada"),
        "/v1/channels?account=acme",
        *[settings_path(channel) for channel in CHANNELS],
        *[channel_path(channel, "members") for channel in CHANNELS],
        *[f"/v1/users/{user}/channels" for user in USERS],
    ]
    return {path: http.call("GET", path) for path in paths}


@contextmanager
def busy_thread(server):
    """Reacts and replies to one message without a pause. At the end each must count once."""
    http = server.http()
    parent = http.send("busy", "goal")["id"]
    stop = threading.Event()

    def write(writer):
        own = server.http()
        for count in itertools.count(1):
            reaction = f"messages/{parent}/reactions/tada/{writer}-{count}"
            own.call("PUT", channel_path("busy", reaction))
            if count % 10 == 1:
                own.send("busy", "yes", reply_to=parent, jobs=[{"function": "f"}])
            if stop.wait(0.005):
                return count

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, writer) for writer in range(2)]
        try:
            yield
        finally:
            stop.set()
    counts = [writer.result() for writer in writers]
    replies = sum((count + 9) // 10 for count in counts)

    http = server.http()
    message = http.call("GET", channel_path("busy", f"messages/{parent}"))
    assert message["reactions"] == [{"emoji": "tada", "count": sum(counts)}]
    assert message["reply_count"] == replies

    wait_until(lambda: http.request("GET", "/v1/accounts/default")[0] == 200)
    wait_until(lambda: Jobs(http).counts().get("ready", 0) >= replies)
    assert Jobs(http).counts() == {"ready": replies}


def move_chat(server, url):
    """Some records go by the copy, and others by the writes to both stores."""
    parent = start_chat(server.http())

    with busy_thread(server):
        migrate(server, "start", "--to", url, "--wait", "--max-latency-ms", 0)
        change_chat(server.http(), parent)
        before = chat_of(server.http(), parent)
        complete(server)

    http = server.http()
    assert chat_of(http, parent) == before

    # The counts still move only with the records that they count.
    http.call("PUT", team(f"messages/{parent}/reactions/eyes/ann"))
    http.call("PUT", team(f"messages/{parent}/reactions/eyes/bob"))
    message = http.call("GET", team(f"messages/{parent}"))
    assert message["reactions"] == [{"emoji": "eyes", "count": 3}, {"emoji": "tada", "count": 1}]
    assert message["reply_count"] == 3


def test_embedded_to_embedded(server, new):
    move_chat(server, f"rocksdb:{new}")

    server.stop()
    levee("check", "--data", new)


@needs_cql
@pytest.mark.timeout(400)
def test_embedded_to_cql(start_node, url):
    move_chat(start_node(0, messages=None), url)


@needs_cql
@pytest.mark.timeout(400)
def test_cql_to_embedded(start_node, new):
    server = start_node(0)
    move_chat(server, f"rocksdb:{new}")

    server.stop()
    levee("check", "--data", new)


@needs_cql
@pytest.mark.timeout(400)
def test_cql_to_cql(start_node):
    with temporary_keyspace() as other:
        server = start_node(0)
        move_chat(server, other)
        server.stop()


def test_missed_writes_are_replayed(server, http, new):
    parent = start_chat(http)
    migrate(server, "start", "--to", f"rocksdb:{new}", "--wait")
    server.stop()
    away = shutil.move(new, new.with_name("away"))

    server.start()
    change_chat(server.http(), parent)
    before = chat_of(server.http(), parent)
    status_when(server, lambda status: status["missed_writes"] > 0)

    shutil.move(away, new)
    status_when(server, lambda status: status["missed_writes"] == 0)
    complete(server)
    assert chat_of(server.http(), parent) == before


@pytest.mark.parametrize("stale", ["primary", "secondary"])
def test_a_store_that_was_set_back_is_found_and_repaired(server, http, data, new, stale):
    """Behind a stale primary, the secondary has surplus records and higher versions."""
    folder = data if stale == "primary" else new
    parent = start_chat(http)
    migrate(server, "start", "--to", f"rocksdb:{new}", "--wait")
    server.stop()
    earlier = shutil.copytree(folder, folder.with_name("earlier"))

    server.start()
    change_chat(server.http(), parent)
    server.stop()
    shutil.rmtree(folder)
    earlier.rename(folder)

    server.start()
    before = chat_of(server.http(), parent)
    done = run_migrate(server, "verify", "--wait")
    assert done.returncode == 1
    named = {each["channel_id"] for each in json.loads(done.stdout)["first_mismatches"]}
    assert "acme/team" in named
    assert "mismatches open" in refusal(server, "cutover")

    assert migrate(server, "verify", "--repair", "--wait")["repaired"] > 0
    complete(server)
    assert chat_of(server.http(), parent) == before

    server.stop()
    levee("check", "--data", new)


def test_a_store_with_only_members_is_not_empty(server, start_server, new):
    other = start_server("--data", new, *ANY_PORTS)
    other.http().call("PUT", team("members/ann"))
    other.stop()

    assert "already in use" in refusal(server, "start", "--to", f"rocksdb:{new}")
