"""Text is planted and deleted, and then every file is read for it."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
from cql_support import needs_cql
from erasure_support import (
    channel_names,
    counts_of,
    erase,
    import_aged,
    message_path,
    set_rule,
    texts_in,
    when_done,
)
from harness import ANY_PORTS, channel_path, levee
from job_client import Jobs
from migration_support import migrate
from planted_text import Files, fingerprint_of, live_files

from scripts.cassandra.java import nodetool_command

# It repeats itself, so that a compressed block doesn't hold it as it is.
CONTROL = "control-text control-text control-text"

USER = "leaving-user"
USER_TEXTS = ["user-sent", "user-metadata", "user-before-edit", "user-edited", "user-deleted"]
USER_NAMES = [USER, "user-nonce"]
FINGERPRINTS = [fingerprint_of(USER, text) for text in ["user-before-edit", "user-deleted"]]


def plant_user(http):
    """Gives another's message, to which the user has replied and reacted."""
    control = http.send("acme/general", CONTROL, nonce="kept")
    http.call("PUT", message_path(control, "/reactions/up/u1"))
    http.call("PUT", message_path(control, f"/reactions/up/{USER}"))
    http.call("PUT", channel_path("acme/general", f"members/{USER}"))

    fields = {"metadata": {"k": "user-metadata"}, "nonce": "user-nonce", "reply_to": control["id"]}
    http.send("acme/general", "user-sent", author_id=USER, **fields)
    edited = http.send("zeta/general", "user-before-edit", author_id=USER)
    http.call("PATCH", message_path(edited), {"content": "user-edited"})
    http.call("DELETE", message_path(http.send("zeta/general", "user-deleted", author_id=USER)))
    return control


def check_user_is_gone(http, control):
    [message] = http.history("acme/general")
    assert (message["id"], message["content"]) == (control["id"], CONTROL)
    assert message["reactions"] == [{"emoji": "up", "count": 1}]
    assert "reply_count" not in message
    assert http.history("zeta/general") == []
    assert http.call("GET", f"/v1/users/{USER}/channels")["channels"] == []


@pytest.mark.parametrize("is_in_tables", [False, True], ids=["in the log", "in table files"])
def test_an_erased_user_is_in_no_file_and_no_new_backup(server, data, tmp_path, is_in_tables):
    control = plant_user(server.http())
    if is_in_tables:
        server.restart()
    planted = ["user-sent", "user-metadata", "user-edited", *USER_NAMES, *FINGERPRINTS]
    live_files(data).check(kept=planted)

    erasure = erase(server.http(), user=USER)
    assert counts_of(erasure) == {"messages": 2, "channels": 2, "reactions": 1, "memberships": 1}
    assert erasure["unreached"] == []

    gone = [*USER_TEXTS, *USER_NAMES, *FINGERPRINTS]
    live_files(data).check(gone=gone, kept=[CONTROL])
    server.cli("backup", tmp_path / "backups")
    Files(tmp_path / "backups").check(gone=gone, kept=[CONTROL])

    check_user_is_gone(server.http(), control)
    assert USER not in "".join(server.log)
    server.stop()
    levee("check", "--data", data)


def plant_account(http, account):
    """Gives the texts, which all begin with the account's name."""
    channel, jobs = f"{account}/general", Jobs(http)
    message = http.send(channel, f"{account}-sent", author_id=f"{account}-author", nonce="n")
    http.call("PUT", message_path(message, f"/reactions/up/{account}-reactor"))
    http.call("PUT", channel_path(channel, f"members/{account}-member"))
    http.call("PATCH", f"/v1/channels/{account}%2Fgeneral", {"metadata": {"k": f"{account}-topic"}})
    set_rule(http, account=account, days=30)

    jobs.bury(account, f"{account}-job", error=f"{account}-error", payload=f"{account}-dead")
    jobs.enqueue({"account": account, "function": f"{account}-task", "payload": f"{account}-ready"})
    kinds = "sent author reactor member topic job error dead task ready"
    return [f"{account}-{kind}" for kind in kinds.split()]


def test_an_erased_account_is_in_no_file_of_any_tier(start_server, data, tmp_path):
    gold = tmp_path / "gold"
    server = start_server("--data", data, "--queue", f"gold=rocksdb:{gold}", *ANY_PORTS)
    http = server.http()
    http.call("PATCH", "/v1/accounts/leaver", {"tier": "gold"})
    gone, kept = plant_account(http, "leaver"), plant_account(http, "stayer")
    server.restart()
    live_files(data, gold).check(kept=gone)

    # The erasure is recorded, so it needs no second request.
    started = server.http().call("POST", "/v1/erasures", {"account": "leaver"})
    server.kill()
    server.start()
    http = server.http()
    when_done(http, started)

    live_files(data, gold).check(gone=gone, kept=kept)
    server.cli("backup", tmp_path / "backups")
    Files(tmp_path / "backups").check(gone=gone, kept=kept)

    assert channel_names(http) == ["stayer/general"]
    assert [each["id"] for each in http.call("GET", "/v1/accounts")["accounts"]] == ["stayer"]
    assert http.call("GET", "/v1/retention")["rules"] == [{"account": "stayer", "days": 30}]


def test_a_channel_is_erased_from_a_stopped_store(server, http, data):
    http.send("closed", "closed-text", author_id="closed-author")
    http.send("open", CONTROL)
    server.stop()

    done = levee("erase", "--channel", "closed", "--yes", "--data", data)
    assert "of channel closed: done\nremoved: 1 message in 1 channel\n" in done.stdout
    Files(data).check(gone=["closed-text", "closed-author"], kept=[CONTROL])
    assert levee("channels", "--data", data).stdout == "open\n"


def test_an_earlier_backup_is_named_and_its_restore_erases(server, http, start_server, tmp_path):
    backups, restored = tmp_path / "backups", tmp_path / "restored"
    control = plant_user(http)
    server.cli("backup", backups)

    [place] = erase(http, user=USER)["unreached"]
    assert (place["kind"], Path(place["location"])) == ("backup", backups.resolve())
    assert len(place["backups"]) == 1
    Files(backups).check(kept=["user-sent"])

    gone = [*USER_TEXTS, *USER_NAMES, *FINGERPRINTS]
    assert "applied 1 erasure since" in levee("restore", backups, "--data", restored).stdout
    Files(restored).check(gone=gone, kept=[CONTROL])
    check_user_is_gone(start_server("--data", restored, *ANY_PORTS).http(), control)

    server.cli(*shlex.split(place["command"])[1:])
    Files(backups).check(gone=gone, kept=[CONTROL])


def test_an_erasure_reaches_both_stores_of_a_migration(server, http, data, tmp_path):
    control = plant_user(http)
    migrate(server, "start", "--to", f"rocksdb:{tmp_path / 'new'}", "--wait")
    live_files(tmp_path / "new").check(kept=["user-sent"])

    erase(http, user=USER)
    for folder in [data, tmp_path / "new"]:
        files = live_files(folder)
        files.check(gone=[*USER_TEXTS, *FINGERPRINTS], kept=[CONTROL])

    assert migrate(server, "verify", "--wait")["mismatches"] == 0
    migrate(server, "cutover")
    check_user_is_gone(http, control)


def test_deleted_text_leaves_a_store_that_gets_no_more_writes(server, http, start_server, data):
    edited, deleted = http.send("c", "text-replaced"), http.send("c", "text-deleted")
    http.call("PUT", message_path(deleted, "/reactions/up/reactor-of-deleted"))
    http.send("purged", "text-purged")
    import_aged(http, ["aged"], [20], content="text-expired")
    Jobs(http).enqueue({"payload": "payload-completed"})
    server.restart()

    http = server.http()
    http.call("PATCH", message_path(edited), {"content": CONTROL})
    http.call("DELETE", message_path(deleted))
    server.cli("purge", "purged", "--all", "--yes")
    Jobs(http).report("complete", Jobs(http).lease()[0])
    server.stop()

    gone = ["text-replaced", "text-deleted", "text-purged", "text-expired"]
    gone += ["reactor-of-deleted", "payload-completed"]
    levee("retention", "--channel", "aged", "--days", 10, "--yes", "--data", data)
    Files(data).check(kept=["text-expired", "reactor-of-deleted"])

    two_seconds = 2 / 86400
    server = start_server("--data", data, "--scrub-days", f"{two_seconds:.8f}", *ANY_PORTS)
    live_files(data, until=lambda files: not files.found(gone)).check(gone=gone, kept=[CONTROL])
    assert texts_in(server.http(), "c") == [CONTROL]
    assert channel_names(server.http()) == ["c"]


@needs_cql
@pytest.mark.skipif(
    "LEVEE_TEST_CQL_NODE" not in os.environ,
    reason="it reads the files of the Cassandra node that ./x test starts",
)
def test_on_cassandra_the_text_is_in_no_table_after_the_named_command(start_node, url):
    node = json.loads(os.environ["LEVEE_TEST_CQL_NODE"])
    keyspace = url.rpartition("/")[2]
    tables = Path(node["folder"], "data", keyspace)

    def nodetool(*arguments):
        subprocess.run(nodetool_command("--port", str(node["jmx_port"]), *arguments), check=True)

    http = start_node("a").http()
    control = plant_user(http)
    nodetool("flush", keyspace)
    live_files(tables).check(kept=["user-sent", "user-edited", CONTROL])

    [place] = [each for each in erase(http, user=USER)["unreached"] if each["kind"] == "engine"]
    check_user_is_gone(http, control)
    for step in place["command"].split("&&"):
        program, *arguments = shlex.split(step)
        assert program == "nodetool"
        nodetool(*arguments)

    # Cassandra deletes the files that it has compacted a moment later.
    files = live_files(tables, until=lambda files: not files.found(USER_TEXTS))
    files.check(gone=USER_TEXTS, kept=[CONTROL])
