"""Clients remove `.` and `..` from paths, so nothing new gets such a name."""

import tarfile

import grpc
import pytest
from harness import ANY_PORTS
from release_support import RELEASES
from stock_grpc import StockClient


def writes_that_name(name, message_id):
    """Each with the field that is to blame."""
    message = {"channel_id": "c", "author_id": "u1", "content": "hi"}
    in_channel = message | {"channel_id": name}
    reactions = f"/v1/channels/c/messages/{message_id}/reactions"
    reaction = {"id": message_id, "emoji": "wave", "users": ["u1"]}

    yield "channel_id", "POST", f"/v1/channels/{name}/messages", in_channel
    yield "channel_id", "POST", "/v1/messages/batch", {"messages": [in_channel]}
    yield "channel_id", "POST", "/v1/messages/import", {"messages": [in_channel | {"id": "1"}]}
    yield "channel_id", "PATCH", f"/v1/channels/{name}", {"metadata": {"topic": "dots"}}
    yield "channel_id", "PUT", f"/v1/channels/{name}/members/u1", None
    yield "channel_id", "POST", f"/v1/channels/{name}/import", {"records": []}
    yield "channel_id", "POST", f"/v1/channels/{name}/purge", {"before": "2020-01-01T00:00:00Z"}
    yield "author_id", "POST", "/v1/channels/c/messages", message | {"author_id": name}
    yield "mentions", "POST", "/v1/channels/c/messages", message | {"mentions": [name]}
    yield "user", "PUT", f"/v1/channels/c/members/{name}", None
    yield "user", "PUT", f"{reactions}/wave/{name}", None
    yield "emoji", "PUT", f"{reactions}/{name}/u1", None

    for field, record in [
        ("emoji", {"reaction": reaction | {"emoji": name}}),
        ("users", {"reaction": reaction | {"users": [name]}}),
        ("id", {"member": {"id": name}}),
    ]:
        yield field, "POST", "/v1/channels/c/import", {"records": [record]}

    for field in ["account", "environment", "function", "id"]:
        jobs = {"jobs": [{"function": "f", field: name}]}
        yield field, "POST", "/v1/jobs", jobs
        yield field, "POST", "/v1/channels/c/messages", message | jobs

    in_account = message | {"channel_id": f"{name}/c", "jobs": [{"function": "f"}]}
    yield "account", "POST", "/v1/messages/batch", {"messages": [in_account]}
    yield "account", "PATCH", f"/v1/accounts/{name}", {}
    yield "account", "POST", f"/v1/accounts/{name}/move", {"shard": "1"}
    yield "account", "PATCH", f"/v1/accounts/{name}/environments/e", {"weight": 2}
    yield "account", "PATCH", f"/v1/accounts/{name}/functions/f", {"weight": 2}
    yield "environment", "PATCH", f"/v1/accounts/a/environments/{name}", {"weight": 2}
    yield "environment", "PATCH", "/v1/accounts/a/functions/f", {"environment": name, "weight": 2}
    yield "function", "PATCH", f"/v1/accounts/a/functions/{name}", {"weight": 2}
    yield "function", "PATCH", f"/v1/functions/{name}", {"paused": True}


def test_new_ones_are_refused(server, http):
    sent = http.send("c", "hi")
    for name in [".", ".."]:
        for field, *request in writes_that_name(name, sent["id"]):
            status, reply = http.request(*request)
            assert status == 400, request
            assert f"{field} must not be '{name}'" in reply["error"]["message"]

        # Removals are let through, and must not create the channel.
        http.call("DELETE", f"/v1/channels/{name}/messages/{sent['id']}")
        http.call("DELETE", f"/v1/channels/{name}/members/{name}")
        http.call("DELETE", f"/v1/channels/{name}/messages/1/reactions/{name}/{name}")
        http.call("PATCH", f"/v1/channels/{name}", {"metadata": None})

    with pytest.raises(grpc.RpcError, match="channel_id must not be"):
        StockClient(server.grpc_address).SendMessage(channel_id="..", author_id="u1", content="")

    assert http.call("GET", "/v1/channels") == {"channels": [{"id": "c"}]}
    assert http.history("c") == [sent]
    assert http.call("GET", "/v1/accounts") == {"accounts": []}

    for name in ["...", ".hidden", "a/..", "../a"]:
        sent = http.send(name, "hi", author_id=name)
        assert http.history(name) == [sent]


def test_an_import_keeps_an_author_of_any_name(http):
    message = {"id": "1", "channel_id": "c", "author_id": ".", "content": "hi"}
    http.call("POST", "/v1/messages/import", {"messages": [message]})
    assert http.history("c")[0]["author_id"] == "."


def test_stored_ones_can_be_read_and_removed(start_server, data):
    with tarfile.open(RELEASES / "0.1.0/dot-names.tar.gz") as archive:
        archive.extractall(data.parent)
    server = start_server("--data", data, *ANY_PORTS)
    http = server.http()

    assert "old" in server.cli("history", "..").stdout
    http.call("DELETE", f"/v1/channels/./messages/{http.history('.')[0]['id']}")
    http.call("POST", "/v1/channels/../purge", {"before": "2080-01-01T00:00:00Z"})
    assert http.history(".") == http.history("..") == []

    assert http.call("DELETE", "/v1/accounts/../jobs/..")["id"] == ".."
    assert http.call("PATCH", "/v1/accounts/..", {"paused": False})["counts"]["ready"] == 1
    [job] = http.call("POST", "/v1/jobs/lease", {"functions": ["."], "wait_ms": 50_000})["jobs"]
    report = {"jobs": [{"lease": job["lease"]}]}
    assert http.call("POST", "/v1/jobs/complete", report) == {"jobs": [{}]}

    assert http.call("GET", "/v1/functions/.")["defaults"]["concurrency"] == 3
    assert (
        "concurrency" not in http.call("PATCH", "/v1/functions/.", {"defaults": None})["defaults"]
    )
