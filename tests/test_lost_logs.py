"""A store that has lost acknowledged writes doesn't start. One with a torn last write does."""

import os
import shutil

import pytest
from damage_support import (
    contents,
    delete,
    empty,
    flip_the_end,
    flip_the_middle,
    halve,
    manifest,
    newest_log,
    zero,
)
from harness import ANY_PORTS, levee, wait_until
from job_client import Jobs
from shard_support import refusal

HARMS = [delete, empty, halve, zero, flip_the_middle, flip_the_end]


def send_and_kill(server):
    http = server.http()
    sent = [http.send("c", str(number)) for number in range(50)]
    server.kill()
    return sent


def size_files(data):
    return list((data / "rocksdb").glob("synced-*"))


def expect_refusals(data, harmed, *serve_arguments):
    before = contents(harmed.parent)
    for command in [
        ["serve", *ANY_PORTS, *serve_arguments],
        ["serve", *ANY_PORTS, *serve_arguments],
        ["check"],
        ["backup", data.parent / "backups"],
    ]:
        said = refusal(*command, "--data", data)
        assert f"{harmed.name} is " in said
        assert "levee salvage" in said
    assert contents(harmed.parent) == before


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("find", [newest_log, manifest])
def test_lost_writes_are_named_and_nothing_is_changed(server, data, find, harm):
    send_and_kill(server)
    file = find(data)
    harm(file)
    expect_refusals(data, file)


@pytest.mark.parametrize("flag", ["--queue=big=", "--messages="])
def test_so_too_in_another_folder(start_server, data, tmp_path, flag):
    other = tmp_path / "other"
    send_and_kill(start_server("--data", data, *ANY_PORTS, f"{flag}rocksdb:{other}"))
    log = newest_log(other)
    halve(log)
    expect_refusals(data, log, f"{flag}rocksdb:{other}")


def test_a_pattern_that_removes_the_logs_leaves_their_size_files(server, data):
    send_and_kill(server)
    for file in (data / "rocksdb").glob("*log*"):
        file.unlink()

    assert "acknowledged writes" in levee("check", "--data", data, check=False).stderr


def test_an_older_log_is_missed_although_later_writes_are_there(start_server, data):
    server = start_server("--data", data, "--memory", "32MiB", *ANY_PORTS)
    http = server.http()
    Jobs(http).enqueue({"id": "only in the first log"})
    first = newest_log(data)

    while not list(data.rglob("*.sst")):
        http.send("c", os.urandom(20_000).hex())
    wait_until(lambda: newest_log(data) != first)
    send_and_kill(server)

    first.unlink()
    expect_refusals(data, first)


@pytest.mark.parametrize("harm", [None, delete, empty, zero, flip_the_middle])
@pytest.mark.parametrize("find", [newest_log, manifest])
def test_a_half_written_last_record_starts(server, start_server, data, tmp_path, find, harm):
    sent = send_and_kill(server)
    with find(data).open("ab") as file:
        file.write(b"\x12\x34\x56\x78" + (200).to_bytes(2, "little") + b"\x01torn" + bytes(4096))

    # The same loss of power can take the log's size file, which is never synced.
    for file in size_files(data):
        if harm and ".log" in file.name:
            harm(file)

    levee("check", "--data", data)
    levee("backup", tmp_path / "backups", "--data", data)
    levee("restore", tmp_path / "backups", "--data", tmp_path / "restored")
    assert start_server("--data", tmp_path / "restored", *ANY_PORTS).http().history("c") == sent

    server.start()
    sent += send_and_kill(server)
    server.start()
    assert server.http().history("c") == sent


def test_without_size_files_damage_before_the_last_record_is_still_refused(server, data):
    send_and_kill(server)
    for file in size_files(data):
        file.unlink()
    levee("check", "--data", data)

    log = newest_log(data)
    log.write_bytes(log.read_bytes().replace(b"u125", b"u1??"))
    expect_refusals(data, log)


def test_size_files_that_an_older_levee_left_behind_are_no_loss(server, data, tmp_path):
    sent = send_and_kill(server)
    kept = [shutil.copy(file, tmp_path) for file in size_files(data)]

    server.start()
    sent += send_and_kill(server)
    for file in size_files(data):
        file.unlink()
    for file in kept:
        shutil.copy(file, data / "rocksdb")

    server.start()
    assert server.http().history("c") == sent
    assert len(size_files(data)) == 2
