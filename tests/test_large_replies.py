"""A stock gRPC client refuses a reply over 4 MiB, as RESOURCE_EXHAUSTED. None is that large."""

import json

import grpc
import pytest
from harness import channel_path
from job_client import Jobs
from stock_grpc import StockClient

GRPC_LIMIT = 4 << 20
LONGEST_TEXT = "x" * (128 << 10)
LONGEST_NAME = "n" * 256


def sends(contents, channel="c", **fields):
    return [{"channel_id": channel, "author_id": "u1", "content": c, **fields} for c in contents]


def check_large_batch(rpc, http, channel):
    """Over gRPC the reply leaves the text out, and over HTTP it is whole."""
    contents = [f"{number} " + "x" * 100_000 for number in range(50)]

    reply = rpc.SendMessages(messages=sends(contents, channel, metadata='{"a":1}'))
    stored = http.history(channel)
    assert [(each["content"], each["metadata"]) for each in stored] == [
        (content, {"a": 1}) for content in contents
    ]
    assert reply.abridged
    assert [entry.message.id for entry in reply.messages] == [int(each["id"]) for each in stored]
    assert {(each.message.content, each.message.metadata) for each in reply.messages} == {("", "")}

    whole = http.call("POST", "/v1/messages/batch", {"messages": sends(contents, channel)})
    assert list(whole) == ["messages"]
    assert [each["content"] for each in whole["messages"]] == contents


def test_a_large_batch_succeeds(rpc, http):
    check_large_batch(rpc, http, "c")


def test_a_reply_is_whole_up_to_the_limit(rpc):
    contents = [LONGEST_TEXT] * 31
    for spare, is_abridged in [(2000, False), (500, True)]:
        last = "x" * (len(LONGEST_TEXT) - spare)
        reply = rpc.SendMessages(messages=sends([*contents, last]))
        assert reply.abridged == is_abridged
        assert reply.messages[-1].message.content == ("" if is_abridged else last)


def test_a_small_batch_whose_nonces_bring_back_large_messages_succeeds(rpc):
    batch = [each | {"nonce": str(number)} for number, each in enumerate(sends(["short"] * 40))]
    ids = [entry.message.id for entry in rpc.SendMessages(messages=batch).messages]
    for each in ids:
        rpc.EditMessage(channel_id="c", id=each, content=LONGEST_TEXT)
    rpc.DeleteMessage(channel_id="c", id=ids[0])

    gone, *repeated, new = rpc.SendMessages(messages=batch + sends(["new"])).messages
    assert (gone.error.code, "has been deleted" in gone.error.message) == ("not_found", True)
    assert [entry.message.id for entry in repeated] == ids[1:]
    assert rpc.GetMessage(channel_id="c", id=new.message.id).content == "new"


def test_an_import_with_very_many_errors_succeeds(rpc, http):
    (fine,) = sends(["fine"], id=1)
    *refused, added = rpc.ImportMessages(messages=[*sends([""], id=2**62) * 70_000, fine]).messages

    assert {entry.error.code for entry in refused} == {"invalid_argument"}
    assert "is in the future" in refused[0].error.message
    assert (added.id, [each["content"] for each in http.history("c")]) == (1, ["fine"])


def test_reads_of_the_largest_messages_fit(rpc, http):
    metadata = json.dumps({"a": LONGEST_TEXT[:-10]})
    fields = {"channel_id": LONGEST_NAME}
    start = rpc.ListChanges(**fields).cursor
    largest = fields | {"author_id": LONGEST_NAME, "content": LONGEST_TEXT, "metadata": metadata}
    ids = [rpc.SendMessage(**largest).id for _ in range(40)]

    sent = http.call("GET", channel_path(LONGEST_NAME, "changes"))["cursor"]
    for each in ids:
        rpc.EditMessage(**fields, id=each, content=LONGEST_TEXT.upper())

    for reply in [
        rpc.ListMessages(**fields, limit=100),
        rpc.ListMessages(**fields, limit=100, around=str(ids[20])),
        rpc.ExportMessages(**fields),
        rpc.ListChanges(**fields, after=start),
        rpc.ListChanges(**fields, after=sent),
    ]:
        assert GRPC_LIMIT / 2 < reply.ByteSize() <= GRPC_LIMIT


@pytest.mark.parametrize(("count", "payload_bytes"), [(6, 1_000_000), (1000, 1000)])
def test_leases_and_lists_of_the_largest_jobs_fit(server, http, count, payload_bytes):
    job = {"account": LONGEST_NAME, "key": LONGEST_NAME, "payload": "x" * payload_bytes}
    Jobs(http).enqueue(*[job] * count)

    rpc = StockClient(server.grpc_address, "levee.v1.Jobs")
    leases = []
    while jobs := rpc.LeaseJobs(max_jobs=1000, lease_ms=600_000).jobs:
        leases += [each.lease for each in jobs]
    assert len(leases) == count
    rpc.FailJobs(jobs=[{"lease": each, "error": "e" * 4096, "retry_in_ms": 0} for each in leases])

    for reply in [rpc.ListJobs(account=LONGEST_NAME, limit=1000), rpc.LeaseJobs(max_jobs=1000)]:
        assert GRPC_LIMIT / 4 < reply.ByteSize() <= GRPC_LIMIT


def test_a_long_error_keeps_its_code(server, tmp_path):
    """A client refuses a large status as it does a large reply. This one names a long path."""
    folder = tmp_path.joinpath(*["é" * 100] * 19)
    folder.mkdir(parents=True)
    (folder / "FORMAT").write_text("not a format")

    migration = StockClient(server.grpc_address, "levee.v1.Migration")
    with pytest.raises(grpc.RpcError) as failure:
        migration.StartMigration(to=f"rocksdb:{folder}")
    assert failure.value.code() == grpc.StatusCode.FAILED_PRECONDITION
    assert failure.value.details().endswith("...")
