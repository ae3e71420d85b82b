"""`levee backup` and `levee restore`: what comes back equals what was there."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ANY_PORTS, channel_path, levee, wait_until
from job_client import Jobs
from migration_support import migrate, status_when
from shard_support import add_backlog, refusal, settled, take_backlog
from traffic import import_history


@pytest.fixture
def backups(tmp_path):
    return tmp_path / "backups"


def back_up(server, backups, *flags):
    return server.cli_json("backup", backups, *flags)


@pytest.fixture
def restore(start_server, backups, tmp_path):
    """Restores a backup, checks it, and serves it as the restore says to."""
    folders = (tmp_path / f"restored-{number}" for number in range(100))

    def restore_and_serve(*flags):
        folder = next(folders)
        report = json.loads(levee("restore", backups, "--data", folder, "--json", *flags).stdout)
        levee("check", "--data", folder)
        return start_server(*report["serve_arguments"], *ANY_PORTS)

    return restore_and_serve


def fill(server):
    """Messages in each state, and jobs in each. Gives the job that is still leased."""
    http = server.http()
    import_history(server, ["old", "purged"], 300)
    http.call("POST", channel_path("purged", "purge"), {"before": str(100 << 45)})

    sent = [http.send("new", str(number), nonce=str(number)) for number in range(5)]
    http.call("PATCH", channel_path("new", f"messages/{sent[0]['id']}"), {"content": "edited"})
    http.call("DELETE", channel_path("new", f"messages/{sent[1]['id']}"))

    jobs = Jobs(http)
    http.call("PATCH", "/v1/accounts/default", {"concurrency": 7})
    jobs.enqueue({"id": "done"}, {"id": "dead"}, {"id": "leased"})
    done, dead, leased = jobs.lease(max_jobs=3, lease_ms=600_000)
    jobs.report("complete", done)
    jobs.report("fail", dead, permanent=True)
    jobs.enqueue({"id": "large", "payload": "x" * 200_000}, {"id": "later", "delay_ms": 3_600_000})
    return leased


def contents(server):
    http = server.http()
    accounts = http.call("GET", "/v1/accounts")
    return {
        "messages": server.cli("export").stdout,
        "changes": http.call("GET", channel_path("new", "changes"), after="0")["changes"],
        "accounts": accounts,
        "jobs": [
            http.call("GET", f"/v1/accounts/{account['id']}/jobs")
            for account in accounts["accounts"]
        ],
    }


def test_a_restored_backup_equals_its_source(server, backups, restore):
    leased = fill(server)
    back_up(server, backups, "--verify")
    restored = restore()

    assert contents(restored) == contents(server)
    assert restored.http().send("new", "4", nonce="4") == server.http().history("new")[-1]
    assert Jobs(restored.http()).report("complete", leased) == {}


def test_a_stopped_store_is_backed_up_without_a_change(server, data, backups, restore):
    fill(server)
    before = contents(server)
    server.kill()

    files = {path: path.read_bytes() for path in data.rglob("*") if path.is_file()}
    levee("backup", backups, "--data", data)

    assert files == {path: path.read_bytes() for path in data.rglob("*") if path.is_file()}
    assert contents(restore()) == before


def test_a_backup_under_load_is_of_one_moment(start_server, data, tmp_path, backups, restore):
    gold = ["--queue", f"gold=rocksdb:{tmp_path / 'gold'}"]
    server = start_server("--data", data, *gold, *ANY_PORTS)
    server.cli("accounts", "rich", "--tier", "gold", "--create")

    # The message is in one folder and the job in another, and the message is always first.
    acknowledged = []
    stop = threading.Event()

    def write():
        http = server.http()
        while not stop.is_set():
            http.send("c", str(len(acknowledged)))
            acknowledged.extend(Jobs(http).enqueue({"account": "rich"}))

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        try:
            wait_until(lambda: len(acknowledged) > 50)
            promised = len(acknowledged)
            assert len(back_up(server, backups)["folders"]) == 2
        finally:
            stop.set()
        writing.result()

    http = restore().http()
    messages = [int(message["content"]) for message in http.history("c")]
    jobs = Jobs(http).counts("rich")["ready"]
    assert messages == list(range(len(messages)))
    assert jobs >= promised
    assert len(messages) - jobs in (0, 1)


def test_a_backup_during_a_move_has_each_job_once(start_server, data, tmp_path, backups, restore):
    server = start_server("--data", data, f"--queue=gold=rocksdb:{tmp_path / 'gold'}", *ANY_PORTS)
    add_backlog(server, "rich", thousands=20)

    assert "moving_to" in server.http().call("PATCH", "/v1/accounts/rich", {"tier": "gold"})
    back_up(server, backups)

    restored = restore()
    assert settled(restored, "rich")["tier"] == "gold"
    assert take_backlog(restored) == 20_000


def test_a_restored_migration_goes_on_in_its_own_folders(server, tmp_path, backups, restore):
    import_history(server, ["a", "b"], 500)
    migrate(server, "start", "--to", f"rocksdb:{tmp_path / 'target'}", "--rate", 50)
    status_when(server, lambda status: status.get("work", {}).get("records"))
    back_up(server, backups)

    # The first server still holds its folders, so the second would be refused if it went there.
    restored = restore()
    migrate(restored, "resume", "--rate", 0, "--wait")
    assert migrate(restored, "verify", "--wait")["mismatches"] == 0
    assert "restored-0" in migrate(restored, "cutover")["serving"]
    assert len(restored.http().history("b")) == 500


def test_later_backups_copy_only_what_is_new_and_old_ones_can_go(server, backups, restore):
    http = server.http()
    for _ in range(40):
        http.send("c", os.urandom(50_000).hex())
    first = back_up(server, backups)

    http.send("c", "second")
    second = back_up(server, backups)
    http.send("c", "third")
    third = back_up(server, backups, "--keep", 2)

    assert (first["number"], second["number"]) == (1, 2)
    assert first["bytes"] == first["new_bytes"] > 2_000_000

    # RocksDB compacts a table's oldest file once, when it likes, and the next backup copies that.
    assert min(second["new_bytes"], third["new_bytes"]) < 200_000
    assert restore().http().history("c") == http.history("c")
    assert restore("--number", 2).http().history("c") == http.history("c")[:-1]
    assert "only 2, 3" in refusal("restore", backups, "--data", backups.parent / "x", "--number", 1)


def test_a_damaged_backup_is_named_and_restores_nothing(server, data, backups, tmp_path):
    fill(server)
    server.stop()  # Or a compaction could replace the file that the two backups must share.
    levee("backup", backups, "--data", data)

    table = max(backups.rglob("*.sst"), key=lambda path: path.stat().st_size)
    damaged = bytearray(table.read_bytes())
    damaged[100] ^= 1
    table.write_bytes(damaged)

    assert "is damaged" in refusal("restore", backups, "--data", tmp_path / "new")
    assert list((tmp_path / "new").iterdir()) == []
    assert "is damaged" in refusal("backup", backups, "--verify", "--data", data)


def test_nothing_is_overwritten(server, data, backups, tmp_path):
    sent = server.http().send("c", "kept")
    back_up(server, backups)

    assert "holds other files" in refusal("backup", data, "--server", server.grpc_address)
    assert "overwrites nothing" in refusal("restore", backups, "--data", data)
    assert "is in use" in refusal("backup", backups, "--data", data)
    assert "no Levee backup" in refusal("restore", data, "--data", tmp_path / "new")
    assert "no Levee store" in refusal("backup", backups, "--data", tmp_path / "missing")
    assert server.http().request("POST", "/v1/backup", {"directory": "relative"})[0] == 400
    assert server.http().history("c") == [sent]


def test_threads_reactions_pins_and_members_come_back(server, backups, restore):
    http = server.http()
    http.call("PUT", channel_path("c", "members/u2"))
    parent = http.send("c", "question")["id"]
    http.send("c", "answer", reply_to=parent, mentions=["u2"])
    http.call("PUT", channel_path("c", f"messages/{parent}/reactions/wave/u2"))
    http.call("PUT", channel_path("c", f"pins/{parent}"))
    back_up(server, backups)

    restored = restore().http()
    [pinned] = restored.call("GET", channel_path("c", "pins"))["messages"]
    assert (pinned["reply_count"], pinned["reactions"]) == (1, [{"emoji": "wave", "count": 1}])

    [channel] = restored.call("GET", "/v1/users/u2/channels")["channels"]
    assert (channel["unread"], channel["mentions"]) == (2, 1)
    assert restored.history("c") == http.history("c")
