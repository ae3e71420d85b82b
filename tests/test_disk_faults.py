"""A disk that is full or that has changed a bit: Levee says so, and serves nothing wrong."""

import json
import os
import subprocess

import pytest
from damage_support import flip_a_bit, largest_table
from harness import ANY_PORTS, channel_path, levee, wait_until
from import_support import Store
from job_client import Jobs
from shard_support import refusal


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 24 MiB."""
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode != 0:
        pytest.skip("a full disk needs the right to mount a tmpfs")

    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def use_up(disk):
    filler = disk / "filler"
    with pytest.raises(OSError, match="No space"), filler.open("wb", buffering=0) as file:
        file.writelines(iter(lambda: bytes(4096), None))
    return filler


def try_to_send(http, content):
    return http.request("POST", channel_path("c"), {"author_id": "u1", "content": content})


def expect_no_space(status, reply):
    assert (status, reply["error"]["code"]) == (503, "unavailable")
    assert "no space left" in reply["error"]["message"].lower()


def test_a_full_disk_refuses_writes_serves_reads_and_recovers(small_disk, start_server):
    server = start_server("--data", small_disk / "data", *ANY_PORTS)
    http = server.http()
    jobs = Jobs(http)
    kept = [http.send("c", "before")]
    jobs.enqueue({"id": "before"})

    filler = use_up(small_disk)
    expect_no_space(*try_to_send(http, "refused"))
    expect_no_space(*http.request("POST", "/v1/jobs", {"jobs": [{"function": "f"}]}))
    assert http.history("c") == kept
    assert jobs.get("before")["state"] == "ready"

    filler.unlink()
    kept.append(http.send("c", "after"))
    assert [job["id"] for job in wait_until(lambda: jobs.lease(max_jobs=9))] == ["before"]

    server.kill()
    levee("check", "--data", small_disk / "data")
    server.start()
    assert server.http().history("c") == kept


def test_a_store_that_fills_its_disk_keeps_all_that_it_took(small_disk, start_server):
    server = start_server("--data", small_disk / "data", "--memory", "32MiB", *ANY_PORTS)
    http = server.http()

    kept = []
    while (answer := try_to_send(http, os.urandom(40_000).hex()))[0] == 200:
        kept.append(answer[1])
    assert "no space left" in answer[1]["error"]["message"].lower()
    assert len(kept) > 100
    assert http.history("c")[: len(kept)] == kept

    subprocess.run(["mount", "-o", "remount,size=200m", small_disk], check=True)
    wait_until(lambda: try_to_send(http, "after")[0] == 200)
    server.kill()
    server.start()
    assert server.http().history("c")[: len(kept)] == kept


def test_an_import_that_fills_the_disk_claims_nothing_and_can_be_repeated(small_disk):
    store = Store(small_disk / "data")
    lines = [
        {"channel_id": "c", "id": str(n), "author_id": "u1", "content": os.urandom(500).hex()}
        for n in range(1, 60_000)
    ]
    file = "\n".join(map(json.dumps, lines)).encode()

    outcome = store.attempt("-", stdin=file)
    assert (outcome.status, outcome.counts) == (1, {})
    assert "no space left" in outcome.errors.lower()
    assert "safe to repeat" in outcome.errors

    subprocess.run(["mount", "-o", "remount,size=400m", small_disk], check=True)
    store.add("-", stdin=file)
    assert store.column("content") == [each["content"] for each in lines]


def test_damaged_messages_are_reported_and_the_others_are_served(server, data):
    http = server.http()
    for _ in range(100):
        http.send("damaged", os.urandom(1000).hex())
    sound = [http.send("sound", os.urandom(1000).hex()) for _ in range(20)]
    server.stop()
    assert "records are sound" in levee("check", "--data", data).stdout

    table = largest_table(data)
    flip_a_bit(table, 30_000)
    report = json.loads(levee("check", "--data", data, "--json", check=False).stdout)
    assert table.name in report["problems"][0]
    assert "checksum mismatch" in refusal("export", "--data", data)

    server.start()
    status, reply = server.http().request("GET", channel_path("damaged"), limit=100)
    assert status == 503
    assert "checksum mismatch" in reply["error"]["message"]
    assert server.http().history("sound") == sound

    wait_until(lambda: any("is damaged" in line for line in server.log))
    assert "orrupt" in refusal("backup", data.parent / "backups", "--server", server.grpc_address)


def test_a_damaged_job_is_reported_and_not_leased(server, data):
    Jobs(server.http()).enqueue({"id": "j", "payload": os.urandom(100_000).hex()})
    server.stop()

    table = largest_table(data)
    flip_a_bit(table, table.stat().st_size // 2)
    assert "checksum mismatch" in refusal("check", "--data", data)

    server.start()
    status, reply = server.http().request("POST", "/v1/jobs/lease", {})
    assert status == 503
    assert "checksum mismatch" in reply["error"]["message"]


def test_a_lost_file_stops_the_start_and_fails_the_check(server, data):
    server.http().send("c", "hello")
    server.stop()

    table = largest_table(data)
    table.unlink()
    assert f"{table.name} of table" in refusal("check", "--data", data)
    assert f"{table.name} of table" in refusal("serve", "--data", data, *ANY_PORTS)


def test_the_check_needs_a_stopped_store(server, data, tmp_path):
    assert "is in use" in refusal("check", "--data", data)
    assert "no Levee store" in refusal("check", "--data", tmp_path / "missing")
    assert not (tmp_path / "missing").exists()
