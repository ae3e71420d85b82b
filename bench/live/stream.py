"""A listener in Python, for what isn't timed."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPResponse
from typing import Any

from bench.levee import Levee
from bench.run import expect

LONGEST_SILENCE_SECONDS = 60
MOST_OTHER_LINES = 20  # Heartbeats would otherwise keep the wait for a lost message going.


def events_path(query: str) -> str:
    return f"/v1/events?{query}"


@contextmanager
def listen(server: Levee, query: str) -> Iterator[HTTPResponse]:
    with closing(HTTPConnection(server.http_address, timeout=LONGEST_SILENCE_SECONDS)) as client:
        client.request("GET", events_path(query))
        with client.getresponse() as stream:
            expect(stream.status == 200, f"GET {events_path(query)} gave {stream.status}")
            yield stream


def next_sent(stream: HTTPResponse) -> Any:
    """The data of the next event whose type is `sent`."""
    for _ in range(MOST_OTHER_LINES):
        field, _, value = stream.readline().partition(b":")
        if field == b"data" and (data := json.loads(value)).get("type") == "sent":
            return data
    raise SystemExit("bench: a listener didn't get a message")
