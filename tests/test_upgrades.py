"""What each release stored opens whole. releases/README.md says what the fixtures hold."""

import json
import os
import subprocess
import tarfile

import pytest
from cql_support import ACCESS, needs_cql, shared_session
from fdb_support import fresh_fdb_url, needs_fdb
from harness import ANY_PORTS, TIMEOUT_SECONDS, channel_path, environment, levee, wait_until
from job_client import Jobs
from migration_support import complete, migrate
from release_support import HOME, RELEASES, SERVE, empty_home, history_of, queue_of, read_json

OLDER_BINARY = os.environ.get("LEVEE_TEST_OLDER_BINARY")
needs_older_binary = pytest.mark.skipif(
    not OLDER_BINARY, reason="LEVEE_TEST_OLDER_BINARY names no binary of the last release"
)


@pytest.fixture(params=sorted(file.parent.name for file in RELEASES.glob("*/answers.json.gz")))
def release(request):
    return RELEASES / request.param


@pytest.fixture
def answers(release):
    return read_json(release / "answers.json.gz")


@pytest.fixture
def unpacked(release):
    with empty_home(), tarfile.open(release / "embedded.tar.gz") as archive:
        archive.extractall(HOME, filter="data")
        yield


@pytest.fixture
def keyspace(release, url):
    """The URL of a keyspace as the release left it."""
    name = url.rpartition("/")[2]
    dump = read_json(release / "keyspace.json.gz")

    with shared_session() as session:
        for statement in dump["schema"]:
            session.execute(statement.replace("$keyspace", name))
        for cell in dump["cells"]:
            columns = json.loads(cell["json"])
            values = ", ".join("fromJson(%s)" for _ in columns)
            session.execute(
                f"INSERT INTO {name}.{cell['table']} ({', '.join(columns)}) VALUES ({values}) "
                f"USING TIMESTAMP {cell['at']}",
                [json.dumps(value) for value in columns.values()],
            )
    return url


def files_under(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def check_history(server, lines):
    """It holds the messages that the release exported, and has counted their replies."""
    expected = {(each["channel_id"], each["id"]): each for each in map(json.loads, lines)}
    (reply,) = [each for each in expected.values() if "reply_to" in each]
    channel, parent = reply["channel_id"], reply["reply_to"]
    expected[channel, parent] |= {"reply_count": 1, "last_reply_id": reply["id"]}

    http = server.http()
    path = channel_path(channel, f"messages/{parent}")
    wait_until(lambda: "reply_count" in http.call("GET", path))
    assert [each["id"] for each in http.call("GET", f"{path}/replies")["messages"]] == [reply["id"]]

    exported = [json.loads(line) for line in history_of(server)]
    assert len(exported) == len(expected)
    assert {(each["channel_id"], each["id"]): each for each in exported} == expected


def check_whole(server, answers):
    """It answers as the release did, and all that was under way can be finished."""
    check_history(server, answers["embedded"]["history"])
    assert queue_of(server) == answers["embedded"]["queue"]

    jobs = Jobs(server.http())
    assert jobs.lease(functions=["sync"]) == [], "the leased job still holds its key"
    assert [jobs.report("complete", job) for job in answers["leased"]] == [{}, {}]
    assert jobs.http.call("POST", "/v1/accounts/acme/jobs/redrive", {}) == {"redriven": 1}

    leased = []
    while some := jobs.lease(max_jobs=5):
        leased += [job["id"] for job in some]
        assert all(jobs.report("complete", job) == {} for job in some)

    waiting = ["plain", "urgent", "large", "dead", "behind-the-leased", "keyed"]
    assert sorted(leased) == sorted([*waiting, *(f"m{number:02}" for number in range(1, 40))])
    assert jobs.counts("acme") == jobs.counts("mover") == {"scheduled": 1}


def test_a_store_opens_whole_during_a_move_and_a_migration(unpacked, start_server, answers):
    server = start_server(*SERVE)
    check_whole(server, answers)

    migrate(server, "resume", "--rate", 0, "--wait")
    complete(server)
    check_history(server, answers["embedded"]["history"])

    server.stop()
    levee("check", "--data", HOME / "data")


@pytest.mark.parametrize("is_taken_today", [False, True])
def test_a_backup_restores_whole(unpacked, start_server, answers, tmp_path, is_taken_today):
    if is_taken_today:
        levee("backup", HOME / "backups", "--data", HOME / "data")

    restored = levee("restore", HOME / "backups", "--data", tmp_path / "restored", "--json")
    levee("check", "--data", tmp_path / "restored")

    server = start_server(*json.loads(restored.stdout)["serve_arguments"], *ANY_PORTS)
    check_whole(server, answers)
    assert migrate(server, "status")["phase"] == "copy"


def test_check_and_backup_leave_a_store_in_its_old_format(unpacked, tmp_path):
    before = files_under(HOME)

    report = json.loads(levee("check", "--data", HOME / "data", "--json").stdout)
    levee("backup", tmp_path / "backups", "--data", HOME / "data")

    assert len(report["folders"]) == 3
    assert files_under(HOME) == before


def test_a_salvage_finds_nothing_wrong_with_an_old_store(unpacked, start_server, answers):
    report = json.loads(levee("salvage", "--data", HOME / "data", "--json").stdout)

    assert (report["losses"], report["queue_rebuilt"]) == ([], False)
    check_whole(start_server(*SERVE), answers)


@needs_cql
def test_a_keyspace_opens_whole(keyspace, start_node, answers):
    server = start_node(1)
    check_history(server, answers["keyspace"]["history"])

    http = server.http()
    edited, *_ = before = http.history("new")
    http.call("PATCH", channel_path("new", f"messages/{edited['id']}"), {"content": "again"})
    http.send("new", "newest", mentions=["u2"])

    contents = [message["content"] for message in http.history("new")]
    assert contents == ["again", before[1]["content"], "newest"]
    assert http.history("new")[-1]["mentions"] == ["u2"]
    assert http.call("GET", "/v1/channels", account="default") == {
        "channels": [{"id": name} for name in ["new", "old", "purged"]]
    }


def older_refusal(*arguments):
    done = subprocess.run(
        [OLDER_BINARY, "serve", *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        env=environment(**ACCESS),
    )
    assert done.returncode == 1
    return done.stderr


@needs_older_binary
def test_the_last_release_refuses_an_upgraded_store_by_its_format(unpacked, start_server):
    start_server(*SERVE).stop()

    assert "has storage format 3, and this Levee reads up to format 1" in older_refusal(*SERVE)


@needs_older_binary
@needs_cql
def test_the_last_release_refuses_an_upgraded_keyspace_by_its_version(keyspace, start_node, data):
    start_node(1).stop()

    refusal = older_refusal("--data", data, "--messages", keyspace, *ANY_PORTS)
    assert "has schema version 3" in refusal


@needs_older_binary
@needs_fdb
def test_the_last_release_stops_writing_to_a_queue_that_is_upgraded(start_server, tmp_path):
    shared = ["--queue", f"default={fresh_fdb_url()}", *ANY_PORTS]
    old = start_server("--data", tmp_path / "old", *shared, binary=OLDER_BINARY)
    Jobs(old.http()).enqueue({"id": "leased"}, {"id": "waiting"})
    (leased,) = Jobs(old.http()).lease(lease_ms=600_000)

    new = Jobs(start_server("--data", tmp_path / "new", *shared).http())
    status, reply = old.http().request("POST", "/v1/jobs", {"jobs": [{"function": "f"}]})
    assert (status, reply["error"]["code"]) == (503, "unavailable")

    assert new.report("complete", leased) == {}
    assert [job["id"] for job in new.lease(max_jobs=5)] == ["waiting"]

    old.stop()
    assert "storage format 'levee 2'" in older_refusal("--data", tmp_path / "old", *shared)
