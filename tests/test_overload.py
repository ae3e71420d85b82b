"""Past its limits the server sheds the flood, keeps to its memory, and answers everyone else."""

import json
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from http.client import IncompleteRead
from pathlib import Path

import grpc
import pytest
from harness import ANY_PORTS, TIMEOUT_SECONDS, Server, channel_path, levee, wait_until
from job_client import Jobs
from overload_support import MIB, connect, encode, open_channel, peak_memory, shed
from stock_grpc import StockClient

IN_FLIGHT_MB = 48

# What docs/limits.md says that requests can add, and what the store's write buffers can.
REQUESTS_MEMORY = 8 * IN_FLIGHT_MB * MIB
STORE_MEMORY = 256 * MIB

# A batch is 4 MB, so the server has room for 12, and the clients keep ten times that in flight.
ITEMS = 40
TEXT = "x" * 100_000
CLIENTS = 120

# What docs/limits.md says that a connection takes, and the freed memory that the allocator keeps.
CONNECTION_MEMORY = 100 * 1024
ALLOCATOR_SLACK = 48 * MIB
IDLE_CONNECTIONS = 300


class Outcome(Enum):
    TAKEN = auto()
    SHED = auto()
    UNKNOWN = auto()  # On a busy machine, a client can be slow enough to lose its reply.


Sender = Callable[[], Outcome]  # Sends one batch.


def http_sender(server: Server, path: str, body: bytes) -> Sender:
    http = server.http()

    def send() -> Outcome:
        try:
            response = http.fetch("POST", path, body)
        except IncompleteRead:
            http.connection.close()
            return Outcome.UNKNOWN

        if response.status == 200:
            return Outcome.TAKEN
        assert (response.status, response.getheader("Retry-After")) == (429, "1")
        assert json.loads(response.text)["error"]["code"] == "resource_exhausted"
        return Outcome.SHED

    return send


def grpc_sender(server: Server, path: str, body: bytes) -> Sender:
    call = open_channel(server.grpc_address).unary_unary(path)

    def send() -> Outcome:
        try:
            call(body, timeout=TIMEOUT_SECONDS)
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
                return Outcome.SHED
            if error.details() == "the reply was not read in time":
                return Outcome.UNKNOWN
            raise
        return Outcome.TAKEN

    return send


def flood_senders(server: Server, protocol: str) -> tuple[list[Sender], list[Sender]]:
    """Those of the channel "flood", and those of the account "flood"."""
    messages = [{"channel_id": "flood", "author_id": "u1", "content": TEXT}] * ITEMS
    job = {"function": "f", "account": "flood"}

    if protocol == "http":
        sender = http_sender
        sends = "/v1/messages/batch", json.dumps({"messages": messages}).encode()
        enqueues = "/v1/jobs", json.dumps({"jobs": [job | {"payload": TEXT}] * ITEMS}).encode()
    else:
        sender = grpc_sender
        history = StockClient(server.grpc_address)
        queue = StockClient(server.grpc_address, "levee.v1.Jobs")
        jobs = [job | {"payload": json.dumps(TEXT)}] * ITEMS
        sends = (
            "/levee.v1.Messages/SendMessages",
            encode(history, "SendMessages", messages=messages),
        )
        enqueues = "/levee.v1.Jobs/EnqueueJobs", encode(queue, "EnqueueJobs", jobs=jobs)

    each = range(CLIENTS // 2)
    return [sender(server, *sends) for _ in each], [sender(server, *enqueues) for _ in each]


class QuietTenant:
    """Uses a channel and an account of its own, over both protocols. None of it is refused."""

    def __init__(self, server: Server) -> None:
        self.http = server.http()
        self.rpc = StockClient(server.grpc_address)
        self.jobs = Jobs(self.http)

    def work(self) -> None:
        sent = self.http.send("quiet", "hello")
        assert str(self.rpc.ListMessages(channel_id="quiet").messages[0].id) == sent["id"]

        [enqueued] = self.jobs.enqueue({"account": "quiet", "function": "quiet"})
        [job] = self.jobs.lease(functions=["quiet"])
        assert job["id"] == enqueued["id"]
        assert self.jobs.report("complete", job) == {}


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_at_ten_times_its_capacity_memory_holds_and_the_quiet_are_answered(
    start_server: Callable[..., Server], data: Path, protocol: str
) -> None:
    server = start_server("--data", data, *ANY_PORTS, "--in-flight-mb", IN_FLIGHT_MB)
    quiet = QuietTenant(server)
    channel_senders, account_senders = flood_senders(server, protocol)
    at_rest = peak_memory(server)

    together = threading.Barrier(CLIENTS)

    def flood(send: Sender) -> list[Outcome]:
        together.wait(TIMEOUT_SECONDS)
        return [send() for _ in range(4)]

    quiet_rounds = 0
    with ThreadPoolExecutor(CLIENTS) as pool:
        sends = [pool.submit(flood, each) for each in channel_senders]
        enqueues = [pool.submit(flood, each) for each in account_senders]
        while not all(each.done() for each in sends + enqueues):
            quiet.work()
            quiet_rounds += 1

    sent = Counter(outcome for each in sends for outcome in each.result())
    enqueued = Counter(outcome for each in enqueues for outcome in each.result())
    growth = peak_memory(server) - at_rest
    both = sent + enqueued
    print(f"{both[Outcome.TAKEN]} of {both.total()} batches taken, ", end="")
    print(f"{quiet_rounds} quiet rounds, {growth // MIB} MiB more memory")

    assert growth < REQUESTS_MEMORY + STORE_MEMORY
    assert quiet_rounds > 0

    # All that was taken is there, and nothing that was shed.
    jobs = quiet.jobs.counts("flood")
    assert jobs.keys() == {"ready"}
    for stored, batches in ((jobs["ready"], enqueued), (len(quiet.http.history("flood")), sent)):
        assert batches[Outcome.TAKEN] > 0
        assert batches[Outcome.SHED] > 0
        assert stored % ITEMS == 0
        assert 0 <= stored // ITEMS - batches[Outcome.TAKEN] <= batches[Outcome.UNKNOWN]


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_an_idle_connection_keeps_little_of_a_large_request(
    start_server: Callable[..., Server], data: Path, protocol: str
) -> None:
    server = start_server("--data", data, *ANY_PORTS)
    too_long = {"channel_id": "flood", "author_id": "u1", "content": TEXT * ITEMS}
    encoded = encode(StockClient(server.grpc_address), "SendMessage", **too_long)

    def leave_one_idle() -> object:
        if protocol == "http":
            http = server.http()
            body = json.dumps(too_long).encode()
            assert http.fetch("POST", channel_path("flood", "messages"), body).status == 400
            return http

        channel = open_channel(server.grpc_address)
        with pytest.raises(grpc.RpcError, match="INVALID_ARGUMENT"):
            channel.unary_unary("/levee.v1.Messages/SendMessage")(encoded, timeout=TIMEOUT_SECONDS)
        return channel

    # The first ones give the allocator what it needs for a request, on every thread.
    idle = [leave_one_idle() for _ in range(IDLE_CONNECTIONS // 4)]
    before = peak_memory(server)
    idle += [leave_one_idle() for _ in range(IDLE_CONNECTIONS)]

    growth = peak_memory(server) - before
    print(f"{growth // IDLE_CONNECTIONS // 1024} KiB for each connection")
    assert growth < IDLE_CONNECTIONS * CONNECTION_MEMORY + ALLOCATOR_SLACK


def test_one_channel_gets_half_of_the_long_polls(
    start_server: Callable[..., Server], data: Path
) -> None:
    server = start_server("--data", data, *ANY_PORTS, "--max-long-polls", 8)
    http = server.http()
    rpc = StockClient(server.grpc_address)
    streams = [rpc.WatchChanges(channel_id="busy") for _ in range(4)]
    for stream in streams:
        next(stream)

    status, reply = http.request("GET", channel_path("busy", "changes"), wait_ms=1)
    assert status == 429
    assert "long polls of channel 'busy'" in reply["error"]["message"]
    with pytest.raises(grpc.RpcError) as failure:
        next(rpc.WatchChanges(channel_id="busy"))
    assert failure.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert shed(server, "long_polls") == 2

    http.call("GET", channel_path("busy", "changes"))
    http.call("GET", channel_path("quiet", "changes"), wait_ms=1)

    streams[0].cancel()
    wait_until(lambda: http.request("GET", channel_path("busy", "changes"), wait_ms=1)[0] == 200)


def test_a_newcomer_is_told_when_every_connection_is_being_answered(
    start_server: Callable[..., Server], data: Path
) -> None:
    limits = ["--max-connections", 16, "--max-long-polls", 100, "--threads", 1]
    server = start_server("--data", data, *ANY_PORTS, *limits)
    poll = b"GET /v1/channels/c/changes?wait_ms=300000 HTTP/1.1\r\n\r\n"
    polls = []

    def add_poll_and_ask() -> bool:
        polls.append(connect(server.http_address))
        polls[-1].sendall(poll)
        status, reply = server.http().request("GET", "/healthz")
        return status == 429 and "too many connections" in reply["error"]["message"]

    wait_until(add_poll_and_ask)
    assert len(polls) >= 16

    StockClient(server.grpc_address).SendMessage(channel_id="c", author_id="u1", content="news")
    assert b"news" in polls[0].recv(MIB)
    wait_until(lambda: server.http().request("GET", "/healthz")[0] == 200)


@pytest.mark.parametrize("flag", ["--max-connections", "--max-long-polls", "--in-flight-mb"])
def test_a_bad_limit_is_named(data: Path, flag: str) -> None:
    done = levee("serve", "--data", data, *ANY_PORTS, f"{flag}=-1", check=False)
    assert f"{flag} must be" in done.stderr
