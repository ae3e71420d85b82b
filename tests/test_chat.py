"""Threads, reactions, pins, members and the sidebar, over both protocols and on both engines."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
from chat_client import Channel, OverGrpc, OverHttp, Refusal, every_item
from cql_support import ACCESS, needs_cql, temporary_keyspace
from harness import ANY_PORTS, Server, channel_path
from stock_grpc import StockClient

PLAIN_FIELDS = {"id", "channel_id", "author_id", "content", "timestamp"}


@pytest.fixture(scope="module", params=["embedded", pytest.param("cql", marks=needs_cql)])
def shared_server(request, tmp_path_factory):
    """One server for many tests, each of which has an account of its own."""
    with temporary_keyspace() if request.param == "cql" else nullcontext() as url:
        store = ["--messages", url] if url else []
        data = tmp_path_factory.mktemp("chat") / "data"
        server = Server("--data", data, *ANY_PORTS, *store, env=ACCESS if url else None)
        try:
            yield server
            server.stop()
        finally:
            server.kill()


@pytest.fixture(params=[OverHttp, OverGrpc], ids=["http", "grpc"])
def api(request, shared_server):
    return request.param(shared_server)


@pytest.fixture
def account():
    return f"account-{secrets.token_hex(4)}"


@pytest.fixture
def channel(api, account):
    return Channel(api, f"{account}/general")


def ids(messages):
    return [message["id"] for message in messages]


def added_fields(message):
    return {name: value for name, value in message.items() if name not in PLAIN_FIELDS}


def test_a_thread_is_counted_and_paged(channel):
    parent = channel.send()
    replies = [channel.send(reply_to=parent, nonce=str(number)) for number in range(5)]
    later = channel.send()
    assert channel.send(reply_to=parent, nonce="0") == replies[0]

    counted = channel.GetMessage(id=parent)
    assert added_fields(counted) == {"reply_count": 5, "last_reply_id": replies[4]}
    assert channel.ListMessages(replies=False)["messages"] == [
        channel.GetMessage(id=later),
        counted,
    ]
    assert len(channel.ListMessages()["messages"]) == 7

    newest = channel.ListReplies(id=parent, limit=3)
    assert ids(newest["messages"]) == [replies[4], replies[3], replies[2]]
    oldest = channel.ListReplies(id=parent, before=newest["older"])
    assert (ids(oldest["messages"]), "older" in oldest) == ([replies[1], replies[0]], False)
    assert channel.ListReplies(id=later) == {"messages": []}


def test_a_deleted_reply_is_subtracted_once_and_a_thread_outlives_its_parent(channel):
    parent = channel.send()
    first, second = channel.send(reply_to=parent), channel.send(reply_to=parent)

    for _ in range(2):
        channel.DeleteMessage(id=second)
    assert added_fields(channel.GetMessage(id=parent)) == {"reply_count": 1, "last_reply_id": first}

    channel.DeleteMessage(id=parent)
    assert ids(channel.ListReplies(id=parent)["messages"]) == [first]


def test_reactions_are_idempotent_and_leave_the_version_alone(channel):
    sent, other = channel.send(), channel.send()
    for emoji, user in [("🌊", "bob"), ("+1/2 %", "ann"), ("🌊", "ann"), ("🌊", "bob")]:
        assert channel.AddReaction(id=sent, emoji=emoji, user=user) == {}

    counts = [{"emoji": "🌊", "count": 2}, {"emoji": "+1/2 %", "count": 1}]
    assert added_fields(channel.GetMessage(id=sent)) == {"reactions": counts}
    assert channel.ListMessages()["messages"][1]["reactions"] == counts
    assert channel.ExportMessages()["messages"][0]["reactions"] == counts
    assert channel.EditMessage(id=sent, content="new", if_version=sent)["reactions"] == counts

    assert every_item(channel.ListReactors, "users", id=sent, emoji="🌊", limit=1) == ["ann", "bob"]
    assert channel.ListUserReactions(user="bob", id=[other, sent, "1"]) == {
        "reactions": [{"id": sent, "emoji": "🌊"}]
    }

    for user in ["ann", "ann", "nobody"]:
        assert channel.RemoveReaction(id=sent, emoji="+1/2 %", user=user) == {}
    assert channel.GetMessage(id=sent)["reactions"] == counts[:1]


def test_a_message_takes_fifty_emojis_and_a_deleted_one_takes_none(channel):
    sent = channel.send()
    emojis = [{"reaction": {"id": sent, "emoji": str(n), "users": ["ann"]}} for n in range(50)]
    assert channel.ImportChat(records=emojis) == {"records": [{}] * 50}

    channel.AddReaction(id=sent, emoji="0", user="bob")
    with pytest.raises(Refusal, match="failed_precondition"):
        channel.AddReaction(id=sent, emoji="another", user="bob")

    channel.DeleteMessage(id=sent)
    with pytest.raises(Refusal, match="not_found"):
        channel.AddReaction(id=sent, emoji="0", user="cat")
    assert channel.RemoveReaction(id=sent, emoji="0", user="bob") == {}
    assert channel.ListUserReactions(user="ann", id=[sent]) == {"reactions": []}


def test_concurrent_and_repeated_reactions_are_counted_exactly(shared_server, account):
    name = f"{account}/general"
    http = shared_server.http()
    path = channel_path(name, f"messages/{http.send(name, 'popular')['id']}")

    def react(client):
        own = shared_server.http()
        for user in range(client * 10, client * 10 + 20):
            own.call("PUT", f"{path}/reactions/wave/{user}")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(react, range(8)))

    assert http.call("GET", path)["reactions"] == [{"emoji": "wave", "count": 90}]
    assert http.call("GET", f"{path}/reactions/wave")["users"] == sorted(map(str, range(90)))


def test_pins_are_listed_last_first_and_go_with_their_messages(channel):
    purged, deleted, unpinned, kept = (channel.send() for _ in range(4))
    for each in [kept, purged, deleted, unpinned, kept]:
        assert channel.PinMessage(id=each) == {}

    pins = every_item(channel.ListPins, "messages", limit=3)
    assert ids(pins) == [unpinned, deleted, purged, kept]
    assert [added_fields(each) for each in pins] == [{"pinned": True}] * 4

    channel.UnpinMessage(id=unpinned)
    channel.DeleteMessage(id=deleted)
    channel.PurgeMessages(before=deleted)
    assert ids(every_item(channel.ListPins, "messages")) == [kept]
    assert added_fields(channel.GetMessage(id=unpinned)) == {}

    assert channel.UnpinMessage(id=deleted) == {}
    with pytest.raises(Refusal, match="not_found"):
        channel.PinMessage(id=deleted)


def test_a_channel_has_metadata_and_a_last_message(api, account, channel):
    assert channel.GetChannel() == {"id": channel.name}

    described = {"id": channel.name, "metadata": {"topic": "tides", "n": 2**70}}
    assert channel.UpdateChannel(metadata=described["metadata"]) == described
    assert api.ListChannels(account=account) == {"channels": [{"id": channel.name}]}

    last = channel.GetMessage(id=channel.send())
    assert channel.GetChannel() == described | {"last_message": last}
    assert channel.UpdateChannel(metadata=None) == {"id": channel.name}
    assert channel.GetChannel() == {"id": channel.name, "last_message": last}


def test_channels_are_listed_by_account(api, account):
    names = [f"{account}/{number}" for number in range(3)]
    for name in [*names, account, f"{account}x/0"]:
        Channel(api, name).send()

    assert sorted(ids(every_item(api.ListChannels, "channels", account=account, limit=2))) == names
    of_default = ids(every_item(api.ListChannels, "channels", account="default"))
    assert [name for name in of_default if name.startswith(account)] == [account]


def test_a_read_marker_moves_forward_unless_it_is_forced(channel):
    first = channel.send()
    assert channel.AddMember(user="bob") == {"id": "bob", "read_id": first}
    second = channel.send()
    assert channel.AddMember(user="bob") == {"id": "bob", "read_id": first}
    channel.AddMember(user="ann")

    assert channel.MarkRead(user="bob", id=second)["read_id"] == second
    assert channel.MarkRead(user="bob", id=first)["read_id"] == second
    assert channel.MarkRead(user="bob", id=first, force=True)["read_id"] == first
    with pytest.raises(Refusal, match="Unix time"):
        channel.MarkRead(user="bob", id=str(int(time.time() * 1000)), force=True)
    assert every_item(channel.ListMembers, "members", limit=1) == [
        {"id": "ann", "read_id": second},
        {"id": "bob", "read_id": first},
    ]

    for _ in range(2):
        assert channel.RemoveMember(user="bob") == {}
    assert ids(every_item(channel.ListMembers, "members")) == ["ann"]
    with pytest.raises(Refusal, match="not_found"):
        channel.MarkRead(user="bob", id=second)


def test_a_sidebar_counts_what_others_wrote_after_the_marker(api, account):
    user = f"user-of-{account}"
    empty, quiet, busy = (Channel(api, f"{account}/{name}") for name in ["empty", "quiet", "busy"])
    elsewhere = Channel(api, f"other-{account}/general")

    read = quiet.send(mentions=[user])
    for each in [empty, quiet, busy, elsewhere]:
        each.AddMember(user=user)
    named = busy.send(mentions=[user, "cat", user])
    deleted = busy.send(mentions=[user])
    busy.send()
    own = busy.send(author=user, mentions=[user])
    busy.DeleteMessage(id=deleted)
    assert busy.GetMessage(id=named)["mentions"] == [user, "cat"]

    lines = every_item(api.ListUserChannels, "channels", user=user, account=account, limit=2)
    assert [(each["id"], each["unread"], each["mentions"]) for each in lines] == [
        (busy.name, 2, 1),
        (quiet.name, 0, 0),
        (empty.name, 0, 0),
    ]
    assert lines[0]["last_message"] == busy.GetMessage(id=own)
    assert (lines[1]["read_id"], "last_message" in lines[2]) == (read, False)
    assert len(api.ListUserChannels(user=user)["channels"]) == 4

    busy.MarkRead(user=user, id=named)
    quiet.RemoveMember(user=user)
    lines = api.ListUserChannels(user=user, account=account)["channels"]
    assert [(each["id"], each["unread"], each["mentions"]) for each in lines] == [
        (busy.name, 1, 0),
        (empty.name, 0, 0),
    ]


def test_unread_stops_at_a_hundred_and_an_earlier_mention_still_counts(
    shared_server, api, account, channel
):
    channel.AddMember(user="bob")
    channel.send(mentions=["bob"])
    plain = {"channel_id": channel.name, "author_id": "ann", "content": "hello"}
    shared_server.http().call("POST", "/v1/messages/batch", {"messages": [plain] * 300})

    [line] = api.ListUserChannels(user="bob", account=account)["channels"]
    assert (line["unread"], line["mentions"]) == (100, 1)


def test_the_feed_gives_updates_only_to_those_who_ask(channel):
    sent = channel.send()
    cursor = channel.ListChanges()["cursor"]
    channel.AddReaction(id=sent, emoji="wave", user="bob")
    channel.PinMessage(id=sent)

    assert channel.ListChanges(after=cursor)["changes"] == []
    updated = {"type": "updated", "message": channel.GetMessage(id=sent)}
    assert channel.ListChanges(after=cursor, updates=True)["changes"] in ([updated], [updated] * 2)


def test_a_stream_gives_updates(shared_server, account):
    channel = Channel(OverHttp(shared_server), f"{account}/general")
    sent = channel.send()
    rpc = StockClient(shared_server.grpc_address)
    stream = rpc.WatchChanges(channel_id=channel.name, updates=True)
    next(stream)

    channel.PinMessage(id=sent)
    [change] = next(stream).changes
    assert (change.type, change.message.pinned) == (change.TYPE_UPDATED, True)
    stream.cancel()


def test_an_import_of_chat_is_safe_to_repeat_and_undoes_no_removal(channel):
    sent = channel.send()
    records = [
        {"reaction": {"id": sent, "emoji": "wave", "users": ["ann", "bob"], "unnamed": 3}},
        {"pin": {"id": sent}},
        {"member": {"id": "ann"}},
        {"member": {"id": "bob", "has_read_all": True}},
        {"channel": {"metadata": {"topic": "tides"}}},
        {"pin": {"id": "1"}},
    ]

    outcomes = channel.ImportChat(records=records)["records"]
    assert (outcomes[:5], outcomes[5]["error"]["code"]) == ([{}] * 5, "not_found")
    assert added_fields(channel.GetMessage(id=sent)) == {
        "reactions": [{"emoji": "wave", "count": 5}],
        "pinned": True,
    }
    assert channel.ListMembers()["members"] == [{"id": "ann"}, {"id": "bob", "read_id": sent}]
    assert channel.GetChannel()["metadata"] == {"topic": "tides"}

    channel.RemoveReaction(id=sent, emoji="wave", user="bob")
    channel.UnpinMessage(id=sent)
    channel.RemoveMember(user="ann")
    channel.ImportChat(records=records)
    assert channel.GetMessage(id=sent)["reactions"] == [{"emoji": "wave", "count": 4}]
    assert channel.ListPins() == {"messages": []}
    assert ids(channel.ListMembers()["members"]) == ["bob"]


SEND = {"author_id": "ann", "content": "hello"}
MANY_USERS = {"reaction": {"id": "1", "emoji": "e", "users": ["ann"] * 1000}}
BAD_REQUESTS = [
    ("SendMessage", SEND | {"mentions": [str(n) for n in range(101)]}, "at most 100 users"),
    ("SendMessage", SEND | {"mentions": [""]}, "a user in mentions is required"),
    ("SendMessage", SEND | {"jobs": [{"function": "f"}] * 101}, "0 to 100, got 101"),
    ("SendMessage", SEND | {"jobs": [{"function": "f", "priority": 10}]}, "jobs[0]: priority"),
    ("EditMessage", {"id": "1", "content": "", "jobs": [{}]}, "jobs[0]: function"),
    ("BulkDeleteMessages", {"ids": ["1"], "jobs": [{}]}, "jobs[0]: function"),
    ("ListReplies", {"id": "1", "limit": 101}, "limit must be 1 to 100"),
    ("ListReplies", {"id": "1", "before": "1", "after": "2"}, "only one of"),
    ("AddReaction", {"id": "1", "emoji": "e" * 257, "user": "ann"}, "emoji must be 1 to 256"),
    ("RemoveReaction", {"id": "1", "emoji": "e", "user": "a\0b"}, "user must not contain"),
    ("ListReactors", {"id": "1", "emoji": "e", "limit": 1001}, "limit must be 1 to 1000"),
    ("ListUserReactions", {"id": ["1"]}, "user is required"),
    ("ListUserReactions", {"user": "ann", "id": ["1"] * 101}, "0 to 100, got 101"),
    ("ListMembers", {"cursor": "x" * 2000}, "cursor must be one from an earlier reply"),
    ("UpdateChannel", {}, "metadata is required"),
    ("UpdateChannel", {"metadata": [1]}, "metadata must be an object"),
    ("MarkRead", {"user": "ann"}, "id is required"),
    ("ImportChat", {"records": [{"member": {"id": "ann"}}, {}]}, "records[1]: one of"),
    ("ImportChat", {"records": [{"channel_id": "other", "pin": {}}]}, "must be the request's"),
    ("ImportChat", {"records": [MANY_USERS] * 11}, "0 to 10000, got 11000"),
]


def test_bad_requests_name_their_cause_and_write_nothing(api, account, channel):
    for operation, fields, cause in BAD_REQUESTS:
        with pytest.raises(Refusal, match="invalid_argument") as refusal:
            getattr(channel, operation)(**fields)
        assert cause in str(refusal.value)

    with pytest.raises(Refusal, match="before the first slash"):
        api.ListUserChannels(user="ann", account=channel.name)
    with pytest.raises(Refusal, match="account is required"):
        api.ListChannels(account="")
    assert api.ListChannels(account=account) == {"channels": []}


def test_large_pins_and_sidebars_fit_a_stock_grpc_client(server):
    api = OverGrpc(server)
    largest = {"author_id": "ann", "content": "x" * (128 << 10)}
    pinned = Channel(api, "pinned")
    for number in range(40):
        own = Channel(api, str(number))
        own.SendMessage(**largest)
        own.AddMember(user="bob")
        pinned.PinMessage(id=pinned.SendMessage(**largest)["id"])

    assert len(every_item(pinned.ListPins, "messages")) == 40
    assert len(every_item(api.ListUserChannels, "channels", user="bob")) == 40


def test_an_abridged_batch_reply_loses_its_mentions(server, http):
    users = [f"{number:0256}" for number in range(100)]
    batch = [SEND | {"channel_id": "c", "mentions": users}] * 170

    reply = StockClient(server.grpc_address).SendMessages(messages=batch)
    assert reply.abridged
    assert [len(entry.message.mentions) for entry in reply.messages] == [0] * 170
    assert http.page("c", limit=1)["messages"][0]["mentions"] == users
