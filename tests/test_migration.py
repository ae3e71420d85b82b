"""`levee migrate` between embedded stores. test_cql_migration.py has the other directions."""

import shutil

import pytest
from harness import ANY_PORTS, levee
from migration_support import (
    complete,
    migrate,
    move_under_load,
    move_with_the_copier_killed,
    refusal,
    status_when,
)
from traffic import import_history


@pytest.fixture
def new(tmp_path):
    return tmp_path.resolve() / "new"


def test_a_move_under_load_and_the_old_url_follows_it(server, start_server, data, new):
    traffic = move_under_load([server], f"rocksdb:{new}")

    server.restart()
    assert migrate(server, "status")["serving"] == f"rocksdb:{new}"
    traffic.check(server)
    server.stop()

    # Without the new store, the old one is still never served.
    moved = shutil.move(new, new.with_name("elsewhere"))
    done = levee("serve", "--data", data, *ANY_PORTS, check=False)
    assert (done.returncode, f"to or from rocksdb:{new}" in done.stderr) == (1, True)

    traffic.check(start_server("--data", moved, *ANY_PORTS))


def test_the_copier_killed_repeatedly(server, new):
    move_with_the_copier_killed(server, f"rocksdb:{new}")


def test_a_large_copy_keeps_what_is_written_meanwhile_and_can_move_back(server, http, data, new):
    import_history(server, ["big"], 30_000)
    migrate(server, "start", "--to", f"rocksdb:{new}", "--wait")
    complete(server)

    http.call("POST", "/v1/channels/big/purge", {"before": 29_998 << 45})
    http.call("DELETE", f"/v1/channels/big/messages/{29_999 << 45}")
    sent = http.send("big", "only in the new store")

    migrate(server, "start", "--to", f"rocksdb:{data}", "--wait")
    complete(server)
    assert [each["id"] for each in http.history("big")] == [str(29_998 << 45), sent["id"]]


def test_commands_out_of_order_are_refused_with_the_next_step(server, http, new):
    sent = http.send("c", "hello")
    assert "no migration is under way" in refusal(server, "cutover")

    migrate(server, "start", "--to", f"rocksdb:{new}", "--wait")
    assert http.request("POST", "/v1/migration/cutover")[0] == 409
    for command in ["cutover", "rollback", "finish"]:
        assert "`levee migrate verify` comes next" in refusal(server, command)
    assert "can't start another" in refusal(server, "start", "--to", f"rocksdb:{new}2")

    shown = levee("migrate", "status", "--server", server.grpc_address).stdout
    assert "[##############################] 100% 1 records" in shown

    assert migrate(server, "abort")["phase"] == "aborted"
    later = http.send("c", "after the abort")
    migrate(server, "start", "--to", f"rocksdb:{new}", "--wait")
    complete(server)
    assert http.history("c") == [sent, later]


def test_a_target_must_be_another_store_and_empty(server, data, new):
    levee("send", "c", "somebody else's", "--data", new)

    assert "already in use" in refusal(server, "start", "--to", f"rocksdb:{new}")
    assert "is being served" in refusal(server, "start", "--to", f"rocksdb:{data}/.")
    assert "must be rocksdb:DIR or cql://" in refusal(
        server, "start", "--to", "postgres://x", status=2
    )
    assert "parallelism must be" in refusal(
        server, "start", "--to", f"rocksdb:{new}2", "--parallelism", 0, status=2
    )
    assert migrate(server, "status")["phase"] == "none"


def test_resume_takes_a_pace_while_the_other_store_is_away(server, new):
    import_history(server, ["c"], 2000)
    migrate(server, "start", "--to", f"rocksdb:{new}", "--rate", 1)
    server.stop()
    away = shutil.move(new, new.with_name("away"))

    server.start()
    status = migrate(server, "resume", "--rate", 1_000_000)
    assert int(status["pace"]["rate"]) == 1_000_000
    assert str(new) in status["problem"]

    shutil.move(away, new)
    status_when(server, lambda status: status["phase"] == "copied")


def test_writes_that_the_other_store_missed_block_a_cutover_and_are_replayed(server, new):
    migrate(server, "start", "--to", f"rocksdb:{new}", "--wait")
    migrate(server, "verify", "--wait")
    server.stop()
    away = shutil.move(new, new.with_name("away"))

    server.start()
    sent = server.http().send("c", "while it was away")
    assert "with 1 missed writes open" in refusal(server, "cutover")

    shutil.move(away, new)
    status_when(server, lambda status: status["missed_writes"] == 0)
    migrate(server, "cutover")
    assert server.http().history("c") == [sent]
