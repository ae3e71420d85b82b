"""Scenarios for every client library: subscriptions and tokens."""

import secrets
import time
from contextlib import closing, suppress

import pytest
from access_support import sign, signed, signing_flags
from client_support import DRIVERS, Rig, raises
from harness import channel_path, wait_until

from clients.scenarios.driver import CallError
from clients.scenarios.proxy import refusal

EVENTS = "GET /v1/events"


@pytest.fixture(scope="module", params=DRIVERS)
def rig(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clients")
    with closing(Rig(request.param, folder, *signing_flags(folder))) as rig:
        rig.driver()
        yield rig


@pytest.fixture
def client(rig):
    rig.proxy.reset()
    rig.drivers[0].call("client", token=token())
    return rig.drivers[0]


@pytest.fixture
def channel():
    return f"acme/{secrets.token_hex(4)}"


def token(seconds=3600, **claims):
    return sign({"exp": int(time.time()) + seconds, "scope": "read write"} | claims)


def service(rig):
    return rig.server.http(headers=signed("admin"))


def subscribe(client, **options):
    client.begin("subscribe", **options)
    client.wait_for(lambda: "open" in client.items)


def events(client, kind):
    return [event for event in client.items[1:] if event["type"] == kind]


def sent(client):
    return [event["message"]["content"] for event in events(client, "sent")]


def test_a_subscription_misses_and_repeats_nothing_through_cuts_and_a_crash(rig, client, channel):
    # One spans many reads, and one has what Unicode, unlike SSE, takes for line breaks.
    texts = ["é" * 60_000, "a\u2028b\x85c\nd", *map(str, range(10))]
    subscribe(client, channels=[channel])

    for number, text in enumerate(texts):
        service(rig).send(channel, text)
        if number % 4 == 1:
            client.wait_for(lambda text=text: text in sent(client))
            rig.proxy.inject(EVENTS, refusal(503, "unavailable"))
            rig.proxy.cut_connections()
        if number == 6:
            rig.crash_server()

    service(rig).send(channel, "bye")
    cursor = client.finish()
    assert sent(client) == [*texts, "bye"]
    assert len(rig.proxy.seen(EVENTS)) > 4
    assert cursor


def test_a_change_back_is_not_a_repeat(rig, client, channel):
    subscribe(client, channels=[channel])
    http = service(rig)
    id = http.send(channel, "hello")["id"]

    for count, method in enumerate(["PUT", "DELETE", "PUT"], start=1):
        http.call(method, channel_path(channel, f"pins/{id}"))
        client.wait_for(lambda count=count: len(events(client, "updated")) == count)
    for _ in range(2):
        http.call("POST", channel_path(channel, "signals"), {"author_id": "ann", "payload": 1})
    client.wait_for(lambda: len(events(client, "signal")) == 2)

    rig.proxy.cut_connections()
    http.send(channel, "bye")
    client.finish()
    pins = [event["message"].get("pinned", False) for event in events(client, "updated")]
    assert pins == [True, False, True]


def test_a_cursor_resumes_and_one_that_is_too_old_gives_a_resync(rig, client, channel):
    subscribe(client, channels=[f"{channel}-first", channel])
    service(rig).send(f"{channel}-first", "bye")
    cursor = client.finish()

    service(rig).send(channel, "meanwhile")
    service(rig).send(channel, "bye")
    client.call("subscribe", channels=[channel], after=cursor)
    assert sent(client) == ["meanwhile", "bye"]

    subscribe(client, channels=[f"{channel}-last"], after=str(1 << 59))
    service(rig).send(f"{channel}-last", "bye")
    client.finish()
    assert [event["type"] for event in client.items[1:]] == ["resync", "sent"]


def test_a_token_function_is_asked_again_when_its_token_expires(rig, client, channel, tmp_path):
    user, file = secrets.token_hex(4), tmp_path / "token"
    service(rig).call("PUT", channel_path(channel, f"members/{user}"))

    file.write_text(token(-1, sub=user))
    client.call("client", token_file=str(file))
    with raises("UnauthenticatedError"):
        client.call("get_channel", channel)

    # The client holds a token for the next second or two, and the file a lasting one.
    file.write_text(token(2, sub=user))
    client.begin("get_channel", channel)
    with suppress(CallError):  # It has expired already if the machine stalled.
        client.finish()
    file.write_text(token(sub=user))
    expires_at = time.time() + 2

    subscribe(client, user=user)
    wait_until(lambda: len(rig.proxy.seen(EVENTS)) >= 2 or time.time() > expires_at)
    service(rig).send(channel, "bye")
    client.finish()
    assert sent(client) == ["bye"]


def test_a_subscription_raises_what_reconnecting_cannot_cure(rig, client, channel):
    client.call("client", token=token(-1))
    with raises("UnauthenticatedError"):
        client.call("subscribe", channels=[channel])

    service(rig).call("PUT", channel_path(channel, "members/ann"))
    client.call("client", token=token(sub="ann"))
    subscribe(client, channels=[channel])
    service(rig).call("DELETE", channel_path(channel, "members/ann"))
    with raises("PermissionDeniedError"):
        client.finish()


def test_a_worker_without_the_scope_stops(client):
    with raises("PermissionDeniedError"):
        client.call("work")
