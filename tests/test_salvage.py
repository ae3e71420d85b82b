"""`levee salvage`: what can be read is served again, and what can't is named."""

import json
import os
import re
import shutil
import time

import pytest
from damage_support import (
    contents,
    delete,
    empty,
    flip_a_bit,
    flip_the_end,
    flip_the_middle,
    halve,
    large_tables,
    largest_table,
    manifest,
    newest_log,
    zero,
)
from harness import ANY_PORTS, channel_path, levee
from job_client import Jobs
from migration_support import complete, migrate
from shard_support import add_backlog, refusal, settled, take_backlog


def salvage(data, *arguments):
    """Gives the losses as one text. The store must be sound afterwards."""
    report = json.loads(levee("salvage", "--data", data, "--json", *arguments).stdout)
    levee("check", "--data", data)
    assert levee("salvage", "--data", data).stdout == "nothing is damaged\n"
    return "\n".join(report.get("losses", []))


def send_some(server, count, channel="c", size=10):
    http = server.http()
    return [http.send(channel, os.urandom(size).hex()) for _ in range(count)]


def test_a_folder_that_is_gone_with_all_the_messages_is_named(server, data, tmp_path):
    migrate(server, "start", "--to", f"rocksdb:{tmp_path}/moved", "--wait")
    complete(server)
    server.stop()
    shutil.rmtree(tmp_path / "moved")

    assert "/moved, and there is no Levee store there" in levee("salvage", "--data", data).stdout


def test_a_sound_store_is_left_as_it_is(server, data):
    sent = send_some(server, 3)
    assert "is in use" in refusal("salvage", "--data", data)
    server.kill()

    assert salvage(data) == ""
    assert sorted(path.name for path in data.iterdir()) == ["FORMAT", "rocksdb"]
    assert "no Levee store" in refusal("salvage", "--data", data / "missing")
    server.start()
    assert server.http().history("c") == sent


@pytest.mark.parametrize(
    ("harm", "least_kept"), [(delete, 0), (empty, 0), (halve, 90), (flip_the_middle, 150)]
)
def test_a_harmed_log(server, data, harm, least_kept):
    flushed = send_some(server, 5)
    Jobs(server.http()).enqueue({"id": "flushed"})
    server.restart()
    logged = send_some(server, 200, size=500)
    server.kill()

    log = newest_log(data)
    harm(log)
    before = contents(data / "rocksdb")
    assert f"the log {log.name} is" in salvage(data)

    before.pop(log.with_name("LOCK").relative_to(log.parent))
    assert contents(data / "damaged-1" / "rocksdb") == before
    assert (data / "damaged-1").stat().st_mode & 0o007 == 0

    server.start()
    history = server.http().history("c")
    assert history == [each for each in flushed + logged if each in history]
    assert history[:5] == flushed
    assert 5 + least_kept <= len(history) < 205
    assert [job["id"] for job in Jobs(server.http()).lease()] == ["flushed"]


def test_ids_are_never_drawn_again_although_the_clock_has_stepped_back(server, data):
    send_some(server, 3)
    server.kill()

    an_hour_on = time.time() + 3600
    empty(newest_log(data))
    os.utime(newest_log(data), (an_hour_on, an_hour_on))
    salvage(data)

    server.start()
    drawn_at_ms = (int(server.http().send("c", "next")["id"]) >> 22) + 1_420_070_400_000
    assert drawn_at_ms >= an_hour_on * 1000


def test_damaged_blocks_cost_only_the_messages_that_are_named(server, data):
    sent = send_some(server, 300, size=1000)
    server.restart()
    server.http().call("DELETE", channel_path("c", f"messages/{sent.pop(10)['id']}"))
    server.kill()

    for table in large_tables(data):
        flip_a_bit(table, 10)
        flip_the_middle(table)
    losses = salvage(data)
    [first_kept] = re.findall(r"between its start and message (\d+)", losses)
    [(newer, older)] = re.findall(r"between message (\d+) of channel 'c' and message (\d+)", losses)

    def is_kept(message):
        number = int(message["id"])
        return number <= int(first_kept) and not int(older) < number < int(newer)

    server.start()
    assert server.http().history("c") == list(filter(is_kept, sent))
    assert sum(map(is_kept, sent)) > 275


@pytest.mark.parametrize("harm", [delete, halve, zero, flip_the_end])
def test_a_table_file_that_is_lost_is_named_with_its_range(server, data, harm):
    lost = send_some(server, 20, "lost", size=1000)
    server.restart()
    kept = send_some(server, 3, "kept")
    server.kill()

    tables = large_tables(data)
    for table in tables:
        harm(table)
    losses = salvage(data)
    assert any(f"nothing of {table.name} can be read" in losses for table in tables)
    assert f"from message {lost[-1]['id']} of channel 'lost' to message {lost[0]['id']}" in losses

    server.start()
    assert (server.http().history("lost"), server.http().history("kept")) == ([], kept)


@pytest.mark.parametrize("harm", [delete, halve, flip_the_middle])
@pytest.mark.parametrize("find", [manifest, lambda data: data / "rocksdb" / "CURRENT"])
def test_without_its_manifest_a_store_loses_nothing(server, data, find, harm):
    sent = send_some(server, 3)
    Jobs(server.http()).enqueue(*[{"id": name, "key": "k"} for name in "dcba"])
    server.restart()

    http = server.http()
    [first] = Jobs(http).lease()
    http.call("POST", "/v1/jobs/complete", {"jobs": [{"lease": first["lease"]}]})
    http.call("DELETE", channel_path("c", f"messages/{sent.pop()['id']}"))
    server.restart()
    sent += send_some(server, 3)
    nonced = server.http().send("d", "once", nonce="n")
    server.kill()

    harm(find(data))
    assert "manifest" in salvage(data)

    server.start()
    assert server.http().history("c") == sent
    assert server.http().send("d", "once", nonce="n")["id"] == nonced["id"]
    assert [job["id"] for job in Jobs(server.http()).lease(max_jobs=9)] == ["c", "b", "a"]


def test_a_count_whose_reactions_are_lost_is_found_and_recounted(server, data):
    [message] = send_some(server, 1)
    path = channel_path("c", f"messages/{message['id']}")

    http = server.http()
    for _ in range(100):
        http.call("PUT", f"{path}/reactions/wave/{os.urandom(100).hex()}")
    server.restart()
    server.http().call("PUT", f"{path}/reactions/wave/last")
    server.kill()

    for table in large_tables(data):
        delete(table)
    assert f"the counts of message {message['id']} of channel 'c' differ" in salvage(data)

    server.start()
    assert server.http().call("GET", path)["reactions"] == [{"emoji": "wave", "count": 1}]
    assert server.http().call("GET", f"{path}/reactions/wave")["users"] == ["last"]


def test_a_queue_with_a_damaged_block_runs_the_jobs_that_are_left(server, data):
    add_backlog(server, "rich", thousands=5)
    server.stop()

    flip_the_middle(largest_table(data))
    assert "of table queue is damaged" in salvage(data)

    server.start()
    assert 4800 < take_backlog(server) < 5000
    server.stop()
    levee("check", "--data", data)


@pytest.fixture
def moved(start_server, data, tmp_path):
    """A killed node whose logs hold the move of an account to the tier in big/."""
    server = start_server("--data", data, f"--queue=big=rocksdb:{tmp_path}/big", *ANY_PORTS)
    add_backlog(server, "rich", thousands=1)
    server.restart()
    server.cli("accounts", "rich", "--tier", "big")
    settled(server, "rich")
    server.kill()
    return server


def test_a_move_that_the_directory_has_forgotten_leaves_one_copy(moved, data):
    delete(newest_log(data))
    salvage(data)

    moved.start()
    assert settled(moved, "rich")["tier"] == "big"
    assert take_backlog(moved) == 1000


def test_an_account_that_a_tier_has_lost_is_named_and_can_begin_again(moved, data, tmp_path):
    delete(newest_log(tmp_path / "big"))
    assert "--data and --queue" in refusal("salvage", "--data", tmp_path / "big")
    assert "hasn't ended" in refusal(*moved.command[1:])
    assert "account 'rich' is lost" in salvage(data)

    moved.start()
    add_backlog(moved, "rich", thousands=1)
    assert take_backlog(moved) == 1000


@pytest.mark.parametrize("harmed", ["data", "big"])
def test_a_node_that_loses_its_very_first_log_keeps_its_tiers(start_server, data, tmp_path, harmed):
    server = start_server("--data", data, f"--queue=big=rocksdb:{tmp_path}/big", *ANY_PORTS)
    add_backlog(server, "rich", thousands=1)
    server.cli("accounts", "rich", "--tier", "big")
    settled(server, "rich")
    server.kill()

    delete(newest_log(tmp_path / harmed))
    salvage(data)
    server.start()
    assert take_backlog(server) == (1000 if harmed == "data" else 0)
