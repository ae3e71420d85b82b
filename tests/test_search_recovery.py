"""The index is derived from the store: it catches up, is built again, and holds nothing erased."""

import json
import secrets
import shutil

import pytest
from erasure_support import erase, message_path, when_done
from harness import ANY_PORTS, levee, wait_until
from migration_support import complete, migrate
from opensearch_support import delete_index, files_hold
from search_support import Link, ask, found, refusal, wait_to_find


@pytest.fixture(params=["embedded", "opensearch"])
def flags(request):
    """The flags that choose each engine."""
    return ["--search", request.getfixturevalue("index_url")] if request.param != "embedded" else []


def tides(server):
    return found(server.http(), "tide", account="a")


def test_it_catches_up_after_a_crash_and_an_offline_import(flags, start_server, data, tmp_path):
    server = start_server("--data", data, *ANY_PORTS, *flags)
    http = server.http()
    edited = http.send("a/c", "ebb")
    assert tides(server) == []

    http.call("PATCH", message_path(edited), {"content": "tide edited"})
    http.send("a/new", "tide sent")
    server.kill()

    old = {"author_id": "u1", "content": "tide imported", "timestamp": "2020-01-01T00:00:00Z"}
    (tmp_path / "old.jsonl").write_text(json.dumps(old | {"channel_id": "a/c"}))
    levee("import", tmp_path / "old.jsonl", "--data", data)

    server.start()
    assert tides(server) == ["tide sent", "tide edited", "tide imported"]


def test_a_restore_brings_back_what_the_index_had_dropped(flags, start_server, data, tmp_path):
    server = start_server("--data", data, *ANY_PORTS, *flags)
    http = server.http()
    deleted = http.send("a/c", "tide before")
    assert tides(server) == ["tide before"]
    server.cli("backup", tmp_path / "backups")

    http.call("DELETE", message_path(deleted))
    http.send("a/c", "tide after")
    wait_to_find(http, ["tide after"], "tide", account="a")
    server.stop()

    levee("restore", tmp_path / "backups", "--data", tmp_path / "restored")
    assert not (tmp_path / "restored/search").exists()
    assert tides(start_server("--data", tmp_path / "restored", *ANY_PORTS, *flags)) == [
        "tide before"
    ]


def test_an_embedded_index_is_made_when_needed_and_again_when_lost(server, http, data):
    def overwrite_files():
        for path in (data / "search").rglob("*"):
            if path.is_file():
                path.write_bytes(b"\xa5" * path.stat().st_size)

    http.send("a/c", "tide")
    erase(http, user="nobody")
    assert not (data / "search").exists()
    assert tides(server) == ["tide"]

    for harm in [overwrite_files, lambda: shutil.rmtree(data / "search")]:
        server.stop()
        harm()
        server.start()
        assert tides(server) == ["tide"]

    server.stop()
    levee("check", "--data", data)
    levee("salvage", "--data", data)
    assert not (data / "search").exists()
    assert "tide" in levee("search", "tide", "--account", "a", "--data", data).stdout


def test_it_follows_the_messages_to_another_embedded_store(server, http, tmp_path):
    http.send("a/c", "tide before")
    assert tides(server) == ["tide before"]

    migrate(server, "start", "--to", f"rocksdb:{tmp_path}/new", "--wait")
    complete(server)
    http.send("a/c", "tide after")
    wait_to_find(http, ["tide after", "tide before"], "tide", account="a")


def files_with_messages(data):
    """The embedded index's dictionaries are compressed, so a test can't look in them for a term."""
    manifest = json.loads((data / "search/manifest").read_text().splitlines()[1])
    stems = [segment["id"].replace("-", "") for segment in manifest["messages"]]
    return {path for stem in stems for path in (data / "search").glob(f"{stem}.*")}


def test_an_erasure_replaces_the_embedded_files_with_or_without_a_server(server, http, data):
    for author in ["ann", "bob", "eve"]:
        http.send("a/c", f"tide {author}", author_id=author)
    assert len(tides(server)) == 3
    server.stop()

    with_ann = files_with_messages(data)
    levee("erase", "--user", "ann", "--yes", "--data", data)
    assert {path.exists() for path in with_ann} == {False}

    with_bob = files_with_messages(data)
    server.start()
    erase(server.http(), user="bob")
    assert {path.exists() for path in with_bob} == {False}
    assert tides(server) == ["tide eve"]


def test_while_opensearch_is_down_sends_go_on_and_an_erasure_waits(index_url, start_server, data):
    link = Link(index_url)
    server = start_server("--data", data, *ANY_PORTS, "--search", link.url)
    http = server.http()
    term = "x" + "".join(secrets.choice("bcdfghjklmnp") for _ in range(20))
    http.send("a/c", f"tide {term}", author_id="xena")
    assert len(tides(server)) == 1
    assert files_hold(index_url, term)

    link.is_cut = True
    http.send("a/c", "tide meanwhile")
    assert refusal(http, "tide", account="a").startswith("unavailable")

    erasure = http.call("POST", "/v1/erasures", {"user": "xena"})
    path = f"/v1/erasures/{erasure['id']}"
    status = wait_until(lambda: "waiting_for" in (status := http.call("GET", path)) and status)
    assert status["state"] == "scrubbing"
    assert "search index" in status["waiting_for"]["message"]

    link.is_cut = False
    when_done(http, erasure)
    assert not files_hold(index_url, term)
    wait_to_find(http, ["tide meanwhile"], "tide", account="a")

    delete_index(index_url)
    wait_until(lambda: ask(http, "tide", account="a")[1].get("messages"))
    server.stop()
    link.close()


def test_a_folder_remembers_its_engine_but_no_password(start_server, server, http, data):
    http.send("a/c", "tide")
    assert tides(server) == ["tide"]
    server.stop()

    # The stopped server's port is held, and refuses connections.
    url = f"http://levee:hunter2@{server.http_address}/chat"
    external = start_server(
        "--data", data, *ANY_PORTS, "--log-level", "debug", env={"LEVEE_SEARCH": url}
    )
    problem = refusal(external.http(), "tide", account="a")
    assert problem.startswith("unavailable")
    external.stop()
    assert [path.name for path in (data / "search").iterdir()] == ["LINEAGE"]

    malformed = levee("serve", "--data", data, *ANY_PORTS, "--search", f"x{url}", check=False)
    assert (malformed.returncode != 0, "--search" in malformed.stderr) == (True, True)
    assert "hunter2" not in problem + "".join(external.log) + malformed.stderr

    for command in [["erase", "--user", "u1", "--yes"], ["search", "tide", "--account", "a"]]:
        done = levee(*command, "--data", data, check=False)
        assert (done.returncode, "last served with --search" in done.stderr) == (1, True)

    server.start()
    assert "last served with --search" in "".join(server.log)
    assert tides(server) == ["tide"]
