"""What keeps a flood from delaying others changes no answer, and leaves each tenant its room."""

import random

import grpc
import pytest
from harness import ANY_PORTS, channel_path
from job_client import Jobs
from stock_grpc import StockClient


def follow_until_refused(rpc, channels):
    streams = []

    def follow_all():
        for channel in channels:
            stream = rpc.WatchChanges(channel_id=channel)
            next(stream)
            streams.append(stream)

    with pytest.raises(grpc.RpcError) as refusal:
        follow_all()
    assert refusal.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    return streams


def test_followers_of_many_channels_leave_room_for_a_waiting_worker(start_server, data):
    server = start_server("--data", data, *ANY_PORTS, "--max-long-polls", 16)
    rpc = StockClient(server.grpc_address)
    streams = follow_until_refused(rpc, (f"c{index}" for index in range(17)))

    assert len(streams) == 12
    assert Jobs(server.http()).lease(wait_ms=10) == []


def test_an_accounts_channels_share_one_quota(start_server, data):
    server = start_server("--data", data, *ANY_PORTS, "--max-long-polls", 16)
    rpc = StockClient(server.grpc_address)
    streams = follow_until_refused(rpc, (f"acme/c{index}" for index in range(17)))
    assert len(streams) == 8

    status, reply = server.http().request("GET", channel_path("acme/new", "changes"), wait_ms=1)
    assert status == 429
    assert "long polls of account 'acme'" in reply["error"]["message"]
    server.http().call("GET", channel_path("globex/new", "changes"), wait_ms=1)


def test_a_lease_that_need_not_wait_needs_no_room(start_server, data):
    server = start_server("--data", data, *ANY_PORTS, "--max-long-polls", 1)
    rpc = StockClient(server.grpc_address)
    streams = follow_until_refused(rpc, ["a", "b"])
    assert len(streams) == 1

    jobs = Jobs(server.http())
    rpc_jobs = StockClient(server.grpc_address, "levee.v1.Jobs")
    jobs.enqueue({"id": "first"}, {"id": "second"})
    assert [job["id"] for job in jobs.lease(wait_ms=30_000)] == ["first"]
    assert [job.id for job in rpc_jobs.LeaseJobs(wait_ms=30_000).jobs] == ["second"]

    status, reply = server.http().request("POST", "/v1/jobs/lease", {"wait_ms": 30_000})
    assert status == 429
    assert "long polls" in reply["error"]["message"]
    with pytest.raises(grpc.RpcError) as failure:
        rpc_jobs.LeaseJobs(wait_ms=30_000)
    assert failure.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED


def test_a_batch_that_takes_many_turns_keeps_its_order(start_server, data):
    http = start_server("--data", data, *ANY_PORTS).http()
    texts = [f"{index} " + "x" * 100_000 for index in range(40)]
    batch = [{"channel_id": "c", "author_id": "u1", "content": text} for text in texts]

    sent = http.call("POST", "/v1/messages/batch", {"messages": batch})["messages"]
    assert [message["content"] for message in sent] == texts
    ids = [int(message["id"]) for message in sent]
    assert ids == sorted(ids)
    assert http.call("GET", channel_path("c", f"messages/{ids[-1]}"))["content"] == texts[-1]


def test_an_import_that_takes_many_turns_finds_its_twins_again(start_server, data):
    http = start_server("--data", data, *ANY_PORTS).http()
    lines = [
        {
            "channel_id": "c",
            "author_id": "u1",
            "content": "the same " * 100,
            "timestamp": f"2020-01-01T00:00:00.{index % 500:03}Z",
        }
        for index in range(3500)
    ]
    random.Random(1).shuffle(lines)

    first = http.call("POST", "/v1/messages/import", {"messages": lines})["messages"]
    again = http.call("POST", "/v1/messages/import", {"messages": lines})["messages"]
    assert {entry["outcome"] for entry in first} == {"added"}
    assert {entry["outcome"] for entry in again} == {"already_there"}
    assert len({entry["id"] for entry in first}) == len(lines)
    assert [entry["id"] for entry in again] == [entry["id"] for entry in first]
