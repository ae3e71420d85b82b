"""A message's jobs run if and only if its write happened, and once."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException

import grpc
import pytest
from cql_support import ACCESS, needs_cql
from fdb_support import fresh_fdb_url, needs_fdb
from harness import ANY_PORTS, channel_path, wait_until
from job_client import Jobs
from migration_support import complete, migrate
from ring_support import channel_owned_by
from stock_grpc import StockClient

NOTIFY = [{"function": "notify"}]


def take(server, count):
    """Leases and completes jobs until it has at least that many."""
    http, taken = server.http(), []

    def has_enough():
        wanted = {"max_jobs": 1000, "lease_ms": 600_000, "wait_ms": 100}
        status, reply = http.request("POST", "/v1/jobs/lease", wanted)
        if status == 503:  # Just after a kill.
            return False

        jobs = reply["jobs"]
        http.call("POST", "/v1/jobs/complete", {"jobs": [{"lease": job["lease"]} for job in jobs]})
        taken.extend(jobs)
        return len(taken) >= count

    wait_until(has_enough)
    return taken


def take_all(server, channels):
    """Takes the jobs of every message, and whatever else comes before those of a last send."""
    http = server.http()
    for channel in channels:
        http.send(channel, "last", jobs=NOTIFY)
    expected = [(name, message["id"]) for name in channels for message in http.history(name)]
    return sorted(expected), take(server, len(expected))


def messages_of(jobs):
    return sorted((job["message"]["channel_id"], job["message"]["id"]) for job in jobs)


def kill_while_sending(server, channels):
    """Returns the channel and the ID of each send that was acknowledged."""
    acknowledged = []

    def keep_sending(channel):
        http = server.http()
        with suppress(OSError, HTTPException):
            for number in itertools.count():
                acknowledged.append((channel, http.send(channel, str(number), jobs=NOTIFY)["id"]))

    with ThreadPoolExecutor(len(channels)) as pool:
        senders = [pool.submit(keep_sending, channel) for channel in channels]
        try:
            wait_until(lambda: len(acknowledged) >= 60 or any(each.done() for each in senders))
        finally:
            server.kill()
    for sender in senders:
        sender.result()
    return acknowledged


def test_each_kind_of_write_has_jobs_in_the_channels_account(server, http):
    channel = "acme/general"
    sent = http.send(channel, "a", nonce="n", jobs=[{"function": "sent", "payload": [1]}])
    assert http.send(channel, "a", nonce="n", jobs=[{"function": "sent"}])["id"] == sent["id"]

    item = {"channel_id": channel, "author_id": "u1", "content": "b"}
    item["jobs"] = [{"function": "batch", "account": "other"}]
    [batched] = http.call("POST", "/v1/messages/batch", {"messages": [item]})["messages"]

    edit = {"content": "c", "jobs": [{"function": "edited"}]}
    http.call("PATCH", channel_path(channel, f"messages/{sent['id']}"), edit)
    assert http.request("PATCH", channel_path(channel, "messages/1"), edit)[0] == 404

    deletion = {"ids": [sent["id"], "1"], "jobs": [{"function": "deleted"}]}
    for _ in range(2):
        http.call("POST", channel_path(channel, "messages/bulk-delete"), deletion)
    last = http.send(channel, "d", jobs=[{"function": "last"}])

    jobs = sorted(take(server, 5), key=lambda job: job["function"])
    assert [(job["function"], job["account"], job["message"]) for job in jobs] == [
        ("batch", "other", {"channel_id": channel, "id": batched["id"]}),
        ("deleted", "acme", {"channel_id": channel, "ids": [sent["id"]]}),
        ("edited", "acme", {"channel_id": channel, "id": sent["id"]}),
        ("last", "acme", {"channel_id": channel, "id": last["id"]}),
        ("sent", "acme", {"channel_id": channel, "id": sent["id"]}),
    ]
    assert jobs[-1]["payload"] == [1]
    assert Jobs(http).lease() == []


def test_a_jobs_message_is_shown_by_every_read(server, http):
    sent = http.send("c", "a", jobs=[{"function": "f", "id": "later", "delay_ms": 3_600_000}])
    wait_until(lambda: http.metric("levee_outbox_relayed_jobs_total") >= 1)
    assert http.metric("levee_outbox_waiting_jobs") == 0

    job = Jobs(http).get("later")
    assert (job["state"], job["message"]) == ("scheduled", {"channel_id": "c", "id": sent["id"]})
    assert http.call("GET", "/v1/accounts/default/jobs")["jobs"] == [job]

    rpc = StockClient(server.grpc_address, "levee.v1.Jobs")
    message = rpc.GetJob(account="default", id="later").message
    assert (message.channel_id, message.id) == ("c", int(sent["id"]))

    with pytest.raises(grpc.RpcError) as refused:
        rpc.RelayJobs(batch=b"junk")
    assert refused.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    rpc.channel.close()


@pytest.mark.parametrize("queue", ["embedded", pytest.param("fdb", marks=needs_fdb)])
@pytest.mark.parametrize("messages", ["embedded", pytest.param("cql", marks=needs_cql)])
def test_a_killed_server_loses_no_job_and_repeats_none(
    start_server, data, request, messages, queue
):
    arguments = ["--data", data, *ANY_PORTS]
    if messages == "cql":
        arguments += ["--messages", request.getfixturevalue("url")]
    if queue == "fdb":
        arguments += [f"--queue=default={fresh_fdb_url()}"]
    server = start_server(*arguments, env=ACCESS)

    channels, acknowledged = ["a", "b", "c"], []
    for _ in range(2):
        acknowledged += kill_while_sending(server, channels)
        server.start()

    expected, jobs = take_all(server, channels)
    assert messages_of(jobs) == expected
    assert set(acknowledged) <= set(expected)
    server.stop()


def test_jobs_survive_a_kill_during_a_migration(server, tmp_path):
    channels = ["a", "b"]
    migrate(server, "start", "--to", f"rocksdb:{tmp_path / 'new'}", "--wait")
    kill_while_sending(server, channels)
    server.start()
    complete(server)

    expected, jobs = take_all(server, channels)
    assert messages_of(jobs) == expected


@needs_cql
def test_a_killed_owners_jobs_are_relayed_by_the_next_once_the_queue_is_back(start_node):
    holder, owner, other = (start_node(name) for name in ["holder", "owner", "other"])
    Jobs(holder.http()).enqueue({"id": "first"})
    assert [job["id"] for job in take(other, 1)] == ["first"]

    channel = channel_owned_by(owner)
    forwarded = owner.http().send(channel, "while the queue is up", jobs=NOTIFY)
    early = take(other, 1)
    assert messages_of(early) == [(channel, forwarded["id"])]

    holder.kill()
    acknowledged = kill_while_sending(owner, [channel])
    holder.start()

    # A write waits for the next owner, and completes whatever the last one left half made.
    http = other.http()
    body = {"author_id": "u1", "content": "last", "nonce": "n", "jobs": NOTIFY}
    wait_until(lambda: http.request("POST", channel_path(channel), body)[0] == 200)
    expected = sorted((channel, message["id"]) for message in http.history(channel))

    assert messages_of(early + take(holder, len(expected) - 1)) == expected
    assert set(acknowledged) <= set(expected)
