"""Levee's requests as the load client takes them, over HTTP and over gRPC."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from urllib.parse import quote

from bench import load, pages
from bench.levee import Levee

AUTHOR = "u1"
WAIT_MS = 30_000

Send = tuple[str, str]  # A channel and a text.


class Calls(ABC):
    protocol: str  # As the load client names it.
    title: str

    @abstractmethod
    def port(self, server: Levee) -> int: ...

    @abstractmethod
    def page(self, channel: str, before: int | None = None) -> bytes: ...

    @abstractmethod
    def texts_of_page(self, answer: bytes) -> list[str]: ...

    @abstractmethod
    def send(self, channel: str, text: str) -> bytes: ...

    @abstractmethod
    def send_batch(self, sends: Sequence[Send]) -> bytes: ...

    @abstractmethod
    def first_cursor(self, channel: str) -> bytes:
        """Asks for `changes` without `after`."""

    @abstractmethod
    def follow(self, channel: str) -> bytes: ...

    @abstractmethod
    def enqueue(self, account: str, function: str, texts: Sequence[str]) -> bytes: ...

    @abstractmethod
    def lease(self, function: str, max_jobs: int) -> bytes: ...


def channel_path(channel: str) -> str:
    return f"/v1/channels/{quote(channel, safe='')}"


class HttpCalls(Calls):
    protocol = "http"
    title = "HTTP"

    def port(self, server: Levee) -> int:
        return server.http_port

    def page(self, channel: str, before: int | None = None) -> bytes:
        query = "" if before is None else f"?before={before}"
        return load.http_get(f"{channel_path(channel)}/messages{query}")

    def texts_of_page(self, answer: bytes) -> list[str]:
        return pages.from_json(answer)

    def send(self, channel: str, text: str) -> bytes:
        body = {"author_id": AUTHOR, "content": text}
        return load.http_post(f"{channel_path(channel)}/messages", body)

    def send_batch(self, sends: Sequence[Send]) -> bytes:
        messages = [{"channel_id": to, "author_id": AUTHOR, "content": text} for to, text in sends]
        return load.http_post("/v1/messages/batch", {"messages": messages})

    def first_cursor(self, channel: str) -> bytes:
        return load.http_get(f"{channel_path(channel)}/changes")

    def follow(self, channel: str) -> bytes:
        return f"{channel_path(channel)}/changes?wait_ms={WAIT_MS}".encode()

    def enqueue(self, account: str, function: str, texts: Sequence[str]) -> bytes:
        jobs = [{"account": account, "function": function, "payload": {"text": t}} for t in texts]
        return load.http_post("/v1/jobs", {"jobs": jobs})

    def lease(self, function: str, max_jobs: int) -> bytes:
        body = {"functions": [function], "max_jobs": max_jobs, "wait_ms": WAIT_MS}
        return load.http_post("/v1/jobs/lease", body)


def varint(number: int) -> bytes:
    rest, low_bits = divmod(number, 0x80)
    return bytes([low_bits | 0x80]) + varint(rest) if rest else bytes([low_bits])


def field(number: int, value: int | str | bytes) -> bytes:
    """One field of a protobuf message."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    encoded = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(encoded)) + encoded


def call(method: str, *fields: bytes) -> bytes:
    return load.grpc_call(f"/levee.v1.{method}", b"".join(fields))


def new_message(channel: str, text: str) -> bytes:
    return field(1, channel) + field(2, AUTHOR) + field(3, text)


class GrpcCalls(Calls):
    """The numbers of the fields are those of proto/levee/v1/."""

    protocol = "grpc"
    title = "gRPC"

    def port(self, server: Levee) -> int:
        return server.grpc_port

    def page(self, channel: str, before: int | None = None) -> bytes:
        cursor = b"" if before is None else field(3, str(before))
        return call("Messages/ListMessages", field(1, channel), cursor)

    def texts_of_page(self, answer: bytes) -> list[str]:
        return pages.from_grpc(answer)

    def send(self, channel: str, text: str) -> bytes:
        return call("Messages/SendMessage", new_message(channel, text))

    def send_batch(self, sends: Sequence[Send]) -> bytes:
        return call("Messages/SendMessages", *(field(1, new_message(*send)) for send in sends))

    def first_cursor(self, channel: str) -> bytes:
        return call("Messages/ListChanges", field(1, channel))

    def follow(self, channel: str) -> bytes:
        return call("Messages/WatchChanges", field(1, channel))

    def enqueue(self, account: str, function: str, texts: Sequence[str]) -> bytes:
        names = field(1, function) + field(2, account)
        jobs = (field(1, names + field(6, json.dumps({"text": text}))) for text in texts)
        return call("Jobs/EnqueueJobs", *jobs)

    def lease(self, function: str, max_jobs: int) -> bytes:
        return call("Jobs/LeaseJobs", field(1, function), field(3, max_jobs), field(5, WAIT_MS))


PROTOCOLS = {calls.protocol: calls for calls in (HttpCalls(), GrpcCalls())}
