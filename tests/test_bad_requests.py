"""Bad input gets an error that names its cause, writes nothing, and harms nobody else."""

import json

import grpc
import pytest
from harness import channel_path
from overload_support import MIB, open_channel, peak_memory
from stock_grpc import StockClient

MESSAGES = channel_path("c")


def send_with(**fields):
    return json.dumps({"author_id": "u1", "content": "hi", **fields}).encode()


def raw_metadata(text):
    return b'{"author_id": "u1", "content": "hi", "metadata": ' + text + b"}"


BAD_BODIES = [
    (b"", "author_id is required"),
    (b"[]", "expected a JSON object"),
    (b"author_id=u1", "expected a JSON object"),
    (b'{"author_id": "u1", "content": "hi"', "malformed JSON"),
    (b'{"author_id": "u1" "content": "hi"}', "malformed JSON"),
    (b'{"author_id": "u1", "content": "hi",}', "malformed JSON"),
    (send_with() + b"{}", "malformed JSON"),
    (b'{"author_id": "u1", "content": "\xff"}', "UTF-8"),
    (b'{"author_id": "u1", "content": "\\ud800"}', "surrogate"),
    (b'{"author_id": "u1", "content": "a", "content": "b"}', "content is given twice"),
    (b'{"author_id": "u1"}', "content is required"),
    (send_with(contents="hi"), "unknown field 'contents'"),
    (send_with(content=5), "content must be a string"),
    (send_with(content="x" * (128 * 1024 + 1)), "content must be at most 131072 bytes"),
    (send_with(author_id="a\tb"), "author_id must not contain control"),
    (send_with(author_id="é" * 129), "author_id must be 1 to 256 bytes"),
    (send_with(nonce=""), "nonce"),
    (send_with(reply_to=2**63), "reply_to must be a whole number"),
    (send_with(reply_to=1.5), "reply_to must be a whole number"),
    (send_with(channel_id="other"), "channel_id is given twice"),
    (send_with(metadata=[1]), "metadata must be an object"),
    (send_with(metadata={"a": "x" * 128 * 1024}), "metadata must be at most"),
    (raw_metadata(b'{"a": nul}'), "malformed JSON"),
    (raw_metadata(b'{"a": tru}'), "malformed JSON"),
    (raw_metadata(b'{"a": 01}'), "malformed JSON"),
    (raw_metadata(b'{"a": 1x}'), "malformed JSON"),
    (raw_metadata(b'{"a": NaN}'), "malformed JSON"),
    (raw_metadata(b'{"a": [1}'), "malformed JSON"),
    (raw_metadata(b'{"a": ' + b"[" * 500_000 + b"]" * 500_000 + b"}"), "nested more than 64"),
]

BAD_URLS = [
    (MESSAGES + "?limit=500", "limit must be 1 to 100, got 500"),
    (MESSAGES + "?limit=0", "limit must be 1 to 100"),
    (MESSAGES + "?limit=ten", "limit must be a whole number"),
    (MESSAGES + "?limt=5", "unknown parameter 'limt'"),
    (MESSAGES + "?before=yesterday", "before must be a 64-bit message ID or a time"),
    (MESSAGES + "?before=99999999999999999999", "before must be a 64-bit message ID"),
    (MESSAGES + "?after=2024-01-01T00:00:00", "after has no time zone"),
    (MESSAGES + "?before=1&after=2", "only one of"),
    (MESSAGES + "/abc", "id must be a whole number"),
    (channel_path("c", "changes?wait_ms=-1"), "wait_ms must be 0 to"),
    ("/v1/channels/%ff/messages", "channel_id must be valid UTF-8"),
    ("/v1/channels/a%00b/messages", "channel_id must not contain control"),
    ("/v1/channels/%zz/messages", "percent-encoded"),
]


def expect_invalid(answer, cause):
    status, reply = answer
    assert (status, reply["error"]["code"]) == (400, "invalid_argument"), (cause, reply)
    assert cause in reply["error"]["message"]


def test_bad_bodies_and_urls(http):
    for body, cause in BAD_BODIES:
        expect_invalid(http.request("POST", MESSAGES, body), cause)
    for url, cause in BAD_URLS:
        expect_invalid(http.request("GET", url), cause)

    assert http.call("GET", "/v1/channels") == {"channels": []}


def test_one_bad_item_refuses_the_whole_batch(http):
    good = {"channel_id": "c", "author_id": "u1", "content": "hi"}

    def batch(*messages):
        return http.request("POST", "/v1/messages/batch", {"messages": messages})

    expect_invalid(batch(good, good | {"author_id": ""}), "messages[1]: author_id")
    expect_invalid(batch(good, good | {"colour": 1}), "messages[1]: unknown field 'colour'")
    expect_invalid(batch(*[good] * 1001), "0 to 1000, got 1001")
    assert http.history("c") == []


def test_a_purge_without_a_cursor_deletes_nothing(http):
    sent = http.send("c", "kept")
    expect_invalid(http.request("POST", channel_path("c", "purge"), {}), "before must be")
    assert http.history("c") == [sent]


def test_unknown_routes_and_methods(http):
    assert http.request("GET", "/v1/nothing")[0] == 404
    assert http.request("PUT", MESSAGES)[0] == 405


def test_an_oversized_body_is_refused_with_a_reply(http):
    status, reply = http.request("POST", MESSAGES, b" " * (32 * 1024 * 1024 + 1))
    assert (status, reply["error"]["message"]) == (413, "the body is over 32 MiB")


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"POST /v1/messages/batch HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", 413),
        (b"POST /v1/messages/batch HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nfffffff\r\n", 413),
        (b"GET /healthz HTTP/1.1\r\nX: " + b"x" * 100_000 + b"\r\n\r\n", 431),
        (b"GET /healthz HTTP/1.1\r\n" + b"X: x\r\n" * 201 + b"\r\n", 431),
        (b"\x16\x03\x01 not HTTP\r\n\r\n", 400),
    ],
    ids=["length", "chunk", "header", "headers", "garbage"],
)
def test_what_cannot_be_served_is_refused_before_it_is_read(server, request_bytes, status):
    assert server.exchange(request_bytes).startswith(f"HTTP/1.1 {status} ")


@pytest.mark.parametrize(
    ("method", "start", "item", "cause"),
    [
        ("SendMessages", b"", b"\x0a\x00", "messages has more than 100000 items"),
        ("BulkDeleteMessages", b"\x12\x80\x80\x80\x08", b"\x01", "ids has more than 100000"),
        ("SendMessage", b"", b"\x7a\x00", "more than 100000 unknown fields"),
        ("SendMessages", b"\x0a\x80\x80\x80\x08", b"\x7a\x00", "more than 100000 unknown fields"),
        ("SendMessage", b"\x7b", b"\x7a\x00", "malformed"),
    ],
    ids=["submessages", "packed", "unknown", "nested", "group"],
)
def test_millions_of_tiny_grpc_fields_are_refused_unparsed(server, method, start, item, cause):
    request = start + item * (16 * MIB // len(item))
    before = peak_memory(server)

    with open_channel(server.grpc_address) as channel, pytest.raises(grpc.RpcError) as failure:
        channel.unary_unary(f"/levee.v1.Messages/{method}")(request, timeout=60)

    assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert cause in failure.value.details()
    assert peak_memory(server) - before < 4 * len(request)


def test_chunked_and_pipelined_requests_are_answered_in_order(server):
    body = send_with()
    chunked = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    replies = server.exchange(
        b"POST /v1/channels/c/messages HTTP/1.1\r\n"
        + chunked
        + b"HEAD /healthz HTTP/1.1\r\n\r\n"
        + b"GET /v1/channels HTTP/1.1\r\nConnection: close\r\n\r\n",
    )

    bodies = [reply.split("\r\n\r\n")[1] for reply in replies.split("HTTP/1.1 200 OK")[1:]]
    assert json.loads(bodies[0])["content"] == "hi"
    assert bodies[1:] == ["", '{"channels":[{"id":"c"}]}']


@pytest.mark.parametrize("time", ["0000-01-01T00:00:00Z", "9999-12-31T23:59:59-23:00"])
def test_a_time_outside_the_years_1_to_9999_is_refused(http, time):
    message = {"channel_id": "c", "author_id": "u1", "content": "", "timestamp": time}
    for path, body in [
        ("/v1/messages/import", {"messages": [message]}),
        ("/v1/jobs", {"jobs": [{"function": "f", "run_at": time}]}),
    ]:
        expect_invalid(http.request("POST", path, body), "must be in the years 1 to 9999")


def test_nanos_cannot_carry_a_time_out_of_those_years(server, http):
    first_second = -62_135_596_800
    message = {"id": 1, "channel_id": "c", "author_id": "u1", "content": ""}
    message["edited_timestamp"] = {"seconds": first_second, "nanos": -1_000_000}

    with pytest.raises(grpc.RpcError) as failure:
        StockClient(server.grpc_address).ImportMessages(messages=[message])
    assert "edited_timestamp must have 0 to 999999999 nanos" in failure.value.details()
    assert http.history("c") == []
