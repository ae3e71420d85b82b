"""Streams of events through a ring, a migration and crashes, also in a real browser."""

from cql_support import needs_cql
from event_source import Events, outline
from harness import channel_path, wait_until
from migration_support import migrate
from ring_support import channel_owned_by
from stock_grpc import StockClient

from scripts.ports import free_ports

# All that a page needs. The browser reconnects by itself, and sends the last ID.
FOLLOW = """
window.channels = {};
window.source = new EventSource("/v1/events?user=ann");
source.onmessage = ({data}) => {
  const event = JSON.parse(data);
  const messages = (channels[event.channel_id] ??= {});
  if (event.message) messages[event.message.id] = event.message.content;
  if (event.type === "deleted") delete messages[event.id];
  if (event.type === "left") delete channels[event.channel_id];
};
"""


def follow(browser, server):
    browser.driver.get(f"http://{server.http_address}/healthz")
    browser.driver.execute_script(FOLLOW)
    wait_until(lambda: browser.driver.execute_script("return source.readyState") == 1)


def wait_for_history(browser, http):
    channels = [each["id"] for each in http.call("GET", "/v1/users/ann/channels")["channels"]]
    stored = {name: {m["id"]: m["content"] for m in http.history(name)} for name in channels}
    wait_until(lambda: browser.driver.execute_script("return channels") == stored)


def insist(http, method, path, body=None):
    """Repeats a write while its channel has no owner."""
    wait_until(lambda: http.request(method, path, body)[0] == 200)


def join(http, channel):
    insist(http, "PUT", channel_path(channel, "members/ann"))


def chat(http, channels, round_):
    """Sends three messages to each channel, and edits and deletes one each."""
    for channel in channels:
        for number in range(3):
            text = f"{round_} {number}"
            body = {"author_id": "bob", "content": text, "nonce": text}
            insist(http, "POST", channel_path(channel), body)

        oldest, *_, newest = (f"messages/{each['id']}" for each in http.history(channel))
        insist(http, "PATCH", channel_path(channel, oldest), {"content": f"edited {round_}"})
        insist(http, "DELETE", channel_path(channel, newest))


def test_a_browser_follows_a_user_through_a_crash(browser, start_server, data):
    any_grpc = ["--data", data, "--grpc", "127.0.0.1:0"]
    server = start_server(*any_grpc, "--http", f"127.0.0.1:{free_ports(1)[0]}")
    follow(browser, server)
    for channel in "ab":
        join(server.http(), channel)
    chat(server.http(), "ab", "before")
    server.kill()

    # The browser can't find the server on this port, so it misses all of this.
    hidden = start_server(*any_grpc, "--http", "127.0.0.1:0")
    join(hidden.http(), "c")
    hidden.http().call("DELETE", channel_path("b", "members/ann"))
    chat(hidden.http(), "abc", "away")
    hidden.kill()

    server.start()
    chat(server.http(), "abc", "after")
    wait_for_history(browser, server.http())


@needs_cql
def test_a_browser_and_other_listeners_follow_a_change_of_owner(browser, start_node):
    asked, owner = start_node("asked"), start_node("owner")
    http = asked.http()
    channels = [channel_owned_by(asked), channel_owned_by(owner)]
    remote = channels[1]
    follow(browser, asked)
    events = Events(asked, channel=channels)
    watch = StockClient(asked.grpc_address).WatchChanges(channel_id=remote)
    next(watch)

    away = Events(owner, channel=channels)
    away.close()
    http.call("POST", channel_path(remote, "signals"), {"author_id": "bob"})
    assert outline([next(events)]) == [("signal", remote)]
    for channel in channels:
        join(http, channel)
    chat(http, channels, "before")
    wait_for_history(browser, http)

    owner.kill()
    chat(http, channels, "after")
    wait_for_history(browser, http)

    http.send(remote, "last")
    stored = {message["id"] for message in http.history(remote)}
    resumed = Events(asked, channel=channels, after=away.cursor)
    for stream in (events, resumed):
        assert stored <= {
            each["message"]["id"] for each in stream.until("last") if "message" in each
        }

    for change in (change for reply in watch for change in reply.changes):
        stored.discard(str(change.message.id))
        if change.message.content == "last":
            break
    assert not stored
    watch.cancel()


@needs_cql
def test_a_stream_and_its_cursor_outlast_a_migration(start_node, url):
    server = start_node("moved", messages=None)
    http = server.http()
    join(http, "c")
    events = Events(server, user="ann")
    first_cursor = events.cursor

    sent = []
    for step in [["start", "--to", url, "--wait"], ["verify", "--wait"], ["cutover"], ["finish"]]:
        migrate(server, *step)
        sent.append(http.send("c", step[0]))
    assert [event["message"] for event in events.until("finish")] == sent

    http.call("DELETE", channel_path("c", "members/ann"))
    assert outline([next(events)]) == [("left", "c")]
    assert outline([next(Events(server, user="ann", after=first_cursor))]) == [("left", "c")]
    resumed = Events(server, channel="c", after=first_cursor)
    assert [event["message"] for event in resumed.until("finish")] == sent
