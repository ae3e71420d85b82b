"""Each message operation, through a stock gRPC client."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from stock_grpc import StockClient


def send(rpc, content, **fields):
    return rpc.SendMessage(channel_id="c", author_id="u1", content=content, **fields)


def failure(call, **fields):
    with pytest.raises(grpc.RpcError) as caught:
        call(**fields)
    return caught.value.code(), caught.value.details()


def test_health_and_reflection(rpc):
    assert "levee.v1.Messages" in rpc.reflection.get_services()

    for service in ["", "levee.v1.Messages"]:
        request = health_pb2.HealthCheckRequest(service=service)
        reply = health_pb2_grpc.HealthStub(rpc.channel).Check(request)
        assert reply.status == health_pb2.HealthCheckResponse.SERVING


def test_reflection_describes_every_service_that_it_lists(server, rpc):
    for name in rpc.reflection.get_services():
        assert StockClient(server.grpc_address, name).service.methods

    health = StockClient(server.grpc_address, "grpc.health.v1.Health")
    reply = health.Check(service="levee.v1.Jobs")
    assert reply.status == reply.SERVING == health_pb2.HealthCheckResponse.SERVING


def test_health_is_watched_until_the_server_stops(server, rpc):
    health = health_pb2_grpc.HealthStub(rpc.channel)
    status = health_pb2.HealthCheckResponse
    unknown = health_pb2.HealthCheckRequest(service="levee.v1.Nothing")

    assert failure(health.Check, request=unknown)[0] == grpc.StatusCode.NOT_FOUND
    abandoned = health.Watch(unknown)
    assert next(abandoned).status == status.SERVICE_UNKNOWN
    abandoned.cancel()

    watch = health.Watch(health_pb2.HealthCheckRequest())
    assert next(watch).status == status.SERVING
    server.stop()
    assert next(watch).status == status.NOT_SERVING


def test_an_unknown_method_is_unimplemented(rpc):
    for path in ["/levee.v1.Messages/Nothing", "/levee.v1.Nothing/SendMessage"]:
        code, _ = failure(rpc.channel.unary_unary(path), request=b"", timeout=60)
        assert code == grpc.StatusCode.UNIMPLEMENTED


def test_many_calls_at_once_each_get_their_own_reply(rpc):
    contents = [str(number) for number in range(1000)]
    with ThreadPoolExecutor(100) as pool:
        replies = pool.map(lambda content: send(rpc, content), contents)
        assert [reply.content for reply in replies] == contents


def test_every_operation(rpc, http):
    metadata = '{"big": 18446744073709551617}'
    first = send(rpc, "", metadata=metadata, nonce="n")
    assert first.metadata == metadata
    assert send(rpc, "", metadata=metadata, nonce="n") == first
    assert rpc.GetMessage(channel_id="c", id=first.id) == first
    assert http.history("c")[0]["metadata"] == {"big": 2**64 + 1}

    batch = [{"channel_id": "c", "author_id": "u2", "content": letter} for letter in "abcd"]
    ids = [entry.message.id for entry in rpc.SendMessages(messages=batch).messages]
    edited = rpc.EditMessage(channel_id="c", id=ids[3], content="D", if_version=ids[3])
    rpc.DeleteMessage(channel_id="c", id=ids[1])
    rpc.BulkDeleteMessages(channel_id="c", ids=[ids[2]])
    rpc.PurgeMessages(channel_id="c", before=str(ids[0]))

    page = rpc.ListMessages(channel_id="c", limit=1)
    assert list(page.messages) == [edited]
    assert [m.content for m in rpc.ListMessages(channel_id="c", before=page.older).messages] == [
        "a"
    ]

    assert [channel.id for channel in rpc.ListChannels().channels] == ["c"]
    assert [m.content for m in rpc.ExportMessages(channel_id="c").messages] == ["a", "D"]
    assert rpc.ListChanges(channel_id="c", after=str(edited.version)).changes[0].id == ids[1]


def test_errors_have_their_grpc_codes(rpc):
    codes = grpc.StatusCode
    sent = send(rpc, "hello")

    assert failure(rpc.ListMessages, channel_id="c", limit=500) == (
        codes.INVALID_ARGUMENT,
        "limit must be 1 to 100, got 500",
    )
    assert failure(rpc.ListMessages)[0] == codes.INVALID_ARGUMENT
    assert failure(rpc.GetMessage, channel_id="c", id=1)[0] == codes.NOT_FOUND

    def edit(**fields):
        return failure(rpc.EditMessage, channel_id="c", id=sent.id, **fields)[0]

    assert edit(content="x", if_version=1) == codes.FAILED_PRECONDITION
    for metadata in ["", "{", "{},{}", '{}],[{"a":1}', "[]"]:
        assert edit(metadata=metadata) == codes.INVALID_ARGUMENT

    raw_send = rpc.channel.unary_unary("/levee.v1.Messages/SendMessage")
    code, details = failure(raw_send, request=b"\x0a\x01c\x12\x01u\x1a\x01\xff")
    assert code == codes.INVALID_ARGUMENT
    assert "UTF-8" in details


def test_the_stream_follows_the_changes_until_the_server_stops(server, rpc):
    stream = rpc.WatchChanges(channel_id="c")
    assert not next(stream).changes

    sent = send(rpc, "news")
    assert [change.message for change in next(stream).changes] == [sent]

    rpc.DeleteMessage(channel_id="c", id=sent.id)
    assert [change.id for change in next(stream).changes] == [sent.id]

    server.stop()
    assert failure(stream.__next__)[0] == grpc.StatusCode.UNAVAILABLE
