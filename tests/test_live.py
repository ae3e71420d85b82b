"""Streams of events from one server, as Server-Sent Events and over gRPC."""

import itertools
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from access_support import WITH_TOKENS, Certificate, bearer, signed, signing_flags
from event_source import Events, outline
from harness import ANY_PORTS, Server, channel_path, wait_until
from stock_grpc import StockClient

ORIGIN = "https://app.example"
ADMIN = bearer("admin")
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("live")
    flags = [*signing_flags(folder), "--allow-origin", ORIGIN]
    server = Server("--data", folder / "data", *ANY_PORTS, *flags, env=WITH_TOKENS)
    yield server
    server.stop()


@pytest.fixture
def admin(shared):
    return shared.http(headers=ADMIN)


@pytest.fixture
def names():
    """A user, and two channels of an account, that no other test has."""
    number = next(NUMBERS)
    return f"user{number}", f"account{number}/a", f"account{number}/b"


def live_client(server, headers=None, service="levee.v1.Live"):
    client = StockClient(server.grpc_address, service)
    client.metadata = list((headers or {}).items())
    return client


def listeners(http, kind):
    return http.metric(f'levee_live_listeners{{kind="{kind}"}}')


def test_every_change_and_signal_comes_over_both_protocols(shared, admin, names):
    _, a, b = names
    events = Events(shared, ADMIN | {"Origin": ORIGIN}, channel=[a, b])
    replies = live_client(shared, ADMIN).StreamEvents(channel=[a, b])
    assert (events.first["retry"], bool(next(replies).cursor)) == ("1000", True)
    assert events.response.getheader("Content-Type") == "text/event-stream"
    assert events.response.getheader("Access-Control-Allow-Origin") == ORIGIN
    over_grpc = (event for reply in replies for event in reply.events)

    def expect(kind, channel, **fields):
        assert next(events) == {"type": kind, "channel_id": channel, **fields}
        event = next(over_grpc)
        assert (event.Type.Name(event.type), event.channel_id) == (f"TYPE_{kind.upper()}", channel)
        return event

    sent = admin.send(a, 'two\nlines, "quoted"')
    assert expect("sent", a, message=sent).message.content == sent["content"]

    path = channel_path(a, f"messages/{sent['id']}")
    edited = admin.call("PATCH", path, {"content": "new"})
    expect("edited", a, message=edited)
    admin.call("PUT", f"{path}/reactions/wave/u1")
    expect("updated", a, message=admin.call("GET", path))
    admin.call("DELETE", path)
    expect("deleted", a, id=sent["id"])

    old = admin.send(b, "old")
    expect("sent", b, message=old)
    purged = admin.call("POST", channel_path(b, "purge"), {"before": int(old["id"]) + 1})
    expect("purged", b, before=purged["before"])

    signal = {"author_id": "u1", "payload": {"typing": True}}
    admin.call("POST", channel_path(b, "signals"), signal)
    assert expect("signal", b, **signal).payload == '{"typing": true}'
    assert admin.history(b) == []
    replies.cancel()


def test_a_user_stream_follows_the_memberships_of_its_account(shared, admin, names):
    user, a, b = names
    admin.call("PUT", channel_path(a, f"members/{user}"))
    headers = signed(sub=user, account=a.split("/")[0])
    events = Events(shared, token=headers["authorization"].split()[1])

    admin.call("PUT", channel_path("elsewhere/c", f"members/{user}"))
    admin.send("elsewhere/c", "not for this token")
    admin.call("PUT", channel_path(b, f"members/{user}"))
    sent = admin.send(b, "welcome")
    assert outline(events.until("welcome")) == [("joined", b), ("sent", b)]

    admin.call("POST", channel_path(b, f"members/{user}/read"), {"id": sent["id"]})
    assert next(events) == {"type": "read", "channel_id": b, "user": user, "read_id": sent["id"]}

    admin.call("DELETE", channel_path(b, f"members/{user}"))
    admin.send(b, "secret")
    assert next(events) == {"type": "left", "channel_id": b, "user": user}
    admin.send(a, "last")
    assert outline(events.until("last")) == [("sent", a)]


def test_a_removal_ends_every_kind_of_listener(shared, admin, names):
    user, a, _ = names
    admin.call("PUT", channel_path(a, f"members/{user}"))
    headers = signed(sub=user)
    events = Events(shared, headers, channel=a)
    watch = live_client(shared, headers, "levee.v1.Messages").WatchChanges(channel_id=a)
    query = {"after": next(watch).cursor, "wait_ms": 300_000}

    with ThreadPoolExecutor() as pool:
        http = shared.http(headers=headers)
        poll = pool.submit(http.request, "GET", channel_path(a, "changes"), **query)
        wait_until(lambda: listeners(admin, "poll") == 1)
        admin.call("DELETE", channel_path(a, f"members/{user}"))
        assert poll.result()[0] == 403

    admin.send(a, "secret")
    assert (outline(events), events.error["code"]) == ([("left", a)], "permission_denied")
    with pytest.raises(grpc.RpcError) as failure:
        next(watch)
    assert failure.value.code() == grpc.StatusCode.PERMISSION_DENIED


def test_a_stream_ends_when_its_token_expires(shared, names):
    def open_stream():
        """After a stall, the token may have expired before the server saw it."""
        try:
            return Events(shared, signed(exp=int(time.time()) + 2), channel=names[1])
        except AssertionError:
            return None

    events = wait_until(open_stream)
    assert (list(events), events.error["code"]) == ([], "unauthenticated")


def test_the_header_resumes_a_stream_and_wins_over_the_parameter(shared, admin, names):
    _, a, b = names
    first = Events(shared, ADMIN, channel=[a, b])
    first.close()
    missed = [admin.send(a, "one"), admin.send(b, "two")]

    resumed = Events(shared, ADMIN | {"Last-Event-ID": first.cursor}, channel=[a, b], after=1)
    assert [event["message"] for event in resumed.until("two")] == missed
    reply = live_client(shared, ADMIN).StreamEvents(channel=[a, b], after=first.cursor)
    events = (event.message.content for each in reply for event in each.events)
    assert list(itertools.islice(events, 2)) == ["one", "two"]
    reply.cancel()

    assert Events(shared, ADMIN, channel=a, after=1).first["data"] == '{"type":"resync"}'


@pytest.mark.parametrize(
    ("query", "problem"),
    [
        ("", "either channel"),
        ("channel=a&user=u", "either channel"),
        ("channel=a&account=b", "account needs user"),
        ("channel=", "channel"),
        ("channel=a&after=soon", "after must be"),
        pytest.param("channel=a&" * 1001, "up to 1000 channels", id="too many"),
    ],
)
def test_a_bad_stream_is_refused(admin, query, problem):
    status, reply = admin.request("GET", f"/v1/events?{query}")
    assert (status, problem in reply["error"]["message"]) == (400, True)


def test_a_signal_is_bounded(admin):
    signal = {"author_id": "u1", "payload": "x" * (16 << 10)}
    status, reply = admin.request("POST", channel_path("c", "signals"), signal)
    assert (status, "at most 16384 bytes" in reply["error"]["message"]) == (400, True)


def test_a_stream_takes_a_thousand_channels_and_a_burst_of_large_messages(shared, admin):
    events = Events(shared, ADMIN, channel=[f"c{number}" for number in range(1000)])
    batch = [
        {"channel_id": f"c{number % 3}", "author_id": "u1", "content": f"{number:x<100000}"}
        for number in range(60)
    ]
    sent = admin.call("POST", "/v1/messages/batch", {"messages": batch})["messages"]

    received = [event["message"]["id"] for event in itertools.islice(events, len(sent))]
    assert sorted(received) == sorted(message["id"] for message in sent)


def test_streams_have_room_of_their_own_and_end_with_the_server(start_server, data, tmp_path):
    certificate = Certificate(tmp_path / "tls")
    limits = ["--max-streams", 40, "--max-connections", 16, "--max-long-polls", 1]
    server = start_server("--data", data, *ANY_PORTS, *limits, *certificate.flags)
    tls = certificate.trusting()
    streams = [Events(server, tls=tls, channel="acme/a") for _ in range(20)]

    http = server.http(tls=tls)
    status, reply = http.request("GET", "/v1/events", channel="acme/b")
    assert (status, "streams of account 'acme'" in reply["error"]["message"]) == (429, True)
    http.call("GET", channel_path("acme/a", "changes"), wait_ms=1)
    streams.append(Events(server, tls=tls, channel="globex/a"))

    streams.pop(0).close()
    wait_until(lambda: listeners(http, "stream") == 20)
    http.send("acme/a", "news")
    assert {next(each)["message"]["content"] for each in streams[:-1]} == {"news"}
    wait_until(lambda: http.metric("levee_live_deliveries_total") == 19)

    server.stop()
    assert {(len(list(each)), each.error["code"]) for each in streams} == {(0, "unavailable")}


def test_one_end_user_cannot_take_all_of_an_accounts_streams(start_server, data, tmp_path):
    flags = [*signing_flags(tmp_path), "--max-streams", 40]
    server = start_server("--data", data, *ANY_PORTS, *flags, env=WITH_TOKENS)
    ann = signed(sub="ann", account="acme")
    streams = [Events(server, ann) for _ in range(10)]

    status, reply = server.http(headers=ann).request("GET", "/v1/events")
    assert (status, "streams of user 'ann'" in reply["error"]["message"]) == (429, True)

    for others in [signed(sub="bob", account="acme"), signed(sub="ann", account="globex")]:
        streams.append(Events(server, others))
    assert listeners(server.http(headers=ADMIN), "stream") == 12


def test_a_client_that_never_reads_is_dropped_and_a_quiet_one_gets_heartbeats(server, http):
    replies = live_client(server).StreamEvents(channel=["quiet"])
    next(replies)

    host, port = server.http_address.split(":")
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.connect((host, int(port)))
        stalled.sendall(b"GET /v1/events?channel=loud HTTP/1.1\r\n\r\n")
        assert b"200 OK" in stalled.recv(100)
        for _ in range(20):
            http.send("loud", "x" * 100_000)
        wait_until(lambda: http.metric("levee_live_drops_total") == 1)

    heartbeat = next(replies)
    assert (list(heartbeat.events), bool(heartbeat.cursor)) == ([], True)
    replies.cancel()
    wait_until(lambda: listeners(http, "stream") == 0)
