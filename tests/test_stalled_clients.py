"""Clients that stop halfway use up neither the connections nor the memory, on either protocol."""

import contextlib
import socket
from collections.abc import Callable, Iterator
from pathlib import Path

import grpc
import pytest
from access_support import WITH_TOKENS, Certificate
from harness import ANY_PORTS, TIMEOUT_SECONDS, Server, channel_path, wait_until
from overload_support import (
    MIB,
    StallingRelay,
    connect,
    encode,
    has_ended,
    open_channel,
    peak_memory,
    shed,
)
from stock_grpc import StockClient

Start = Callable[..., Server]

MAX_CONNECTIONS = 16
IN_FLIGHT_MB = 48
MEMORY_BOUND = 4 * IN_FLIGHT_MB * MIB  # Each test stalls ten times IN_FLIGHT_MB, or nearly.

SEND_BATCH = "/levee.v1.Messages/SendMessages"
CHECK_HEALTH = "/grpc.health.v1.Health/Check"
WATCH_HEALTH = "/grpc.health.v1.Health/Watch"
LARGE_POST = b"POST /v1/messages/batch HTTP/1.1\r\nContent-Length: 30000000\r\n\r\n"
HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"\0\0\0\x04\0\0\0\0\0"
START_OF_TLS_HELLO = b"\x16\x03\x01\x02\x00\x01"


@pytest.fixture
def cleanup() -> Iterator[contextlib.ExitStack]:
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def small(start_server: Start, data: Path) -> Server:
    return start_server("--data", data, *ANY_PORTS, "--in-flight-mb", IN_FLIGHT_MB)


def stall(cleanup: contextlib.ExitStack, address: str, start: bytes) -> socket.socket:
    connection = cleanup.enter_context(connect(address))
    with contextlib.suppress(ConnectionError):
        connection.sendall(start)
    return connection


def expect_served(server: Server) -> None:
    """Small requests are at once, and large ones when the stalled have had their second."""
    server.http().send("quiet", "over HTTP")
    StockClient(server.grpc_address).SendMessage(channel_id="quiet", author_id="u1", content="gRPC")

    batch = {"messages": [{"channel_id": "c", "author_id": "u1", "content": "x" * 100_000}] * 100}
    wait_until(lambda: server.http().request("POST", "/v1/messages/batch", batch)[0] == 200)


@pytest.mark.parametrize(
    ("protocol", "start"),
    [
        ("http", b""),
        ("http", b"GET /healthz HTTP/1.1\r\nHost: loc"),
        ("http", b"GET /healthz HTTP/1.1\r\n\r\n"),
        ("http", LARGE_POST + b"{"),
        ("grpc", b""),
        ("grpc", HTTP2_PREFACE),
    ],
    ids=["silent", "slow-headers", "idle", "slow-body", "grpc-silent", "grpc-idle"],
)
def test_stalled_connections_make_way(
    start_server: Start, data: Path, cleanup: contextlib.ExitStack, protocol: str, start: bytes
) -> None:
    server = start_server("--data", data, *ANY_PORTS, "--max-connections", MAX_CONNECTIONS)
    stream = StockClient(server.grpc_address).WatchChanges(channel_id="quiet")
    next(stream)

    address = getattr(server, f"{protocol}_address")
    stalled = [stall(cleanup, address, start) for _ in range(10 * MAX_CONNECTIONS)]
    wait_until(lambda: sum(not has_ended(each) for each in stalled) <= MAX_CONNECTIONS)
    assert shed(server, "connections") >= 9 * MAX_CONNECTIONS

    expect_served(server)
    assert next(stream).changes[0].message.content == "over HTTP"


def test_stalled_connections_make_way_even_if_all_are_on_another_loop(
    start_server: Start, data: Path, cleanup: contextlib.ExitStack
) -> None:
    limits = ["--threads", 2, "--max-connections", MAX_CONNECTIONS]
    server = start_server("--data", data, *ANY_PORTS, *limits)

    # The two loops take new connections in turn, so one of them gets all that stall.
    for _ in range(2 * MAX_CONNECTIONS):
        stall(cleanup, server.http_address, b"")
        with connect(server.http_address) as visitor:
            visitor.sendall(b"GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n")
            assert visitor.makefile("rb").read().startswith(b"HTTP/1.1 200")


def test_one_connection_cannot_take_all_the_watches_of_health(
    start_server: Start, data: Path, cleanup: contextlib.ExitStack
) -> None:
    server = start_server("--data", data, *ANY_PORTS, "--max-connections", MAX_CONNECTIONS)
    greedy, other = (cleanup.enter_context(open_channel(server.grpc_address)) for _ in range(2))

    held = [greedy.unary_stream(WATCH_HEALTH)(b"") for _ in range(MAX_CONNECTIONS)]
    assert all(next(watch) for watch in held)
    with pytest.raises(grpc.RpcError) as failure:
        next(greedy.unary_stream(WATCH_HEALTH)(b""))

    assert failure.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert next(other.unary_stream(WATCH_HEALTH)(b""))


def test_unfinished_tls_handshakes_make_way(
    start_server: Start, tmp_path: Path, cleanup: contextlib.ExitStack
) -> None:
    certificate = Certificate(tmp_path / "tls")
    flags = [*ANY_PORTS, *certificate.flags, "--max-connections", MAX_CONNECTIONS]
    server = start_server("--data", tmp_path / "data", *flags)

    for address in [server.http_address, server.grpc_address]:
        stalled = [stall(cleanup, address, START_OF_TLS_HELLO) for _ in range(10 * MAX_CONNECTIONS)]
        wait_until(
            lambda them=stalled: sum(not has_ended(each) for each in them) <= MAX_CONNECTIONS
        )

    https = server.http(tls=certificate.trusting())
    assert https.metric('levee_shed_total{limit="connections"}') >= 2 * 9 * MAX_CONNECTIONS
    server.cli("send", "c", "hello", "--author", "u1", "--tls-ca", certificate.path)
    assert len(https.history("c")) == 1


def test_the_token_is_checked_before_the_body_is_read(
    start_server: Start, data: Path, cleanup: contextlib.ExitStack
) -> None:
    server = start_server("--data", data, *ANY_PORTS, env=WITH_TOKENS)
    assert stall(cleanup, server.http_address, LARGE_POST).recv(MIB).startswith(b"HTTP/1.1 401 ")

    relay = cleanup.enter_context(contextlib.closing(StallingRelay(server.grpc_address, 10_000)))
    channel = cleanup.enter_context(open_channel(relay.address))
    with pytest.raises(grpc.RpcError) as failure:
        channel.unary_unary(SEND_BATCH)(bytes(MIB), timeout=TIMEOUT_SECONDS)
    assert failure.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_unfinished_http_bodies_are_refused(small: Server, cleanup: contextlib.ExitStack) -> None:
    at_rest = peak_memory(small)
    start = LARGE_POST + b" " * 12 * MIB
    stalled = [stall(cleanup, small.http_address, start) for _ in range(40)]

    wait_until(lambda: sum(map(has_ended, stalled)) >= 36)
    assert all(each.recv(MIB).startswith(b"HTTP/1.1 429 ") for each in filter(has_ended, stalled))
    assert peak_memory(small) - at_rest < MEMORY_BOUND
    expect_served(small)


@pytest.mark.parametrize("method", [SEND_BATCH, CHECK_HEALTH])
def test_unfinished_grpc_requests_are_refused(
    small: Server, cleanup: contextlib.ExitStack, method: str
) -> None:
    at_rest = peak_memory(small)
    request = bytes(13 * MIB)

    calls = []
    for _ in range(40):
        relay = StallingRelay(small.grpc_address, 12 * MIB)
        cleanup.callback(relay.close)
        channel = cleanup.enter_context(open_channel(relay.address))
        calls.append(channel.unary_unary(method).future(request, timeout=TIMEOUT_SECONDS))
        wait_until(lambda relay=relay: relay.left == 0 or calls[-1].done())

    wait_until(lambda: sum(call.done() for call in calls) >= 36)
    assert {call.code() for call in calls if call.done()} == {grpc.StatusCode.RESOURCE_EXHAUSTED}
    assert peak_memory(small) - at_rest < MEMORY_BOUND
    expect_served(small)


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_replies_that_are_never_read_are_dropped(
    small: Server, cleanup: contextlib.ExitStack, protocol: str
) -> None:
    http = small.http()
    rpc = StockClient(small.grpc_address)

    # JSON spells these in six bytes each, which makes a reply too large for the kernel to take.
    for _ in range(30):
        http.send("large", "\x01" * 100_000)
    readers = 30 if protocol == "http" else 160
    answered = 'levee_request_seconds_count{operation="ExportMessages"}'
    at_rest = peak_memory(small)

    unread = []
    for number in range(1, readers + 1):
        if protocol == "http":
            request = f"GET {channel_path('large', 'export')} HTTP/1.1\r\n\r\n"
            unread.append(stall(cleanup, small.http_address, request.encode()))
        else:
            channel = cleanup.enter_context(open_channel(small.grpc_address))
            export = channel.stream_stream("/levee.v1.Messages/ExportMessages")
            unread.append(export(iter([encode(rpc, "ExportMessages", channel_id="large")])))
        wait_until(lambda number=number: http.metric(answered) == number)

    assert shed(small, "transfers") > readers / 2
    assert peak_memory(small) - at_rest < MEMORY_BOUND
    expect_served(small)
