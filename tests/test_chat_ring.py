"""The chat operations through nodes that don't own the channel, and across a change of owner."""

import pytest
from chat_client import Channel, OverGrpc, OverHttp, every_item
from cql_support import needs_cql
from harness import wait_until
from ring_support import channel_owned_by, members, node_id, owner

pytestmark = needs_cql


@pytest.fixture
def nodes(start_node):
    started = [start_node(number, "--node-id", number) for number in range(2)]
    wait_until(lambda: all(len(members(node.http())) == 2 for node in started))
    return started


def test_every_node_takes_every_operation(nodes):
    apis = [protocol(node) for node in nodes for protocol in [OverHttp, OverGrpc]]
    name = channel_owned_by(nodes[1], "acme/general")
    channels = [Channel(api, name) for api in apis]
    users = [f"user-{number}" for number in range(4)]

    parent = channels[0].send()
    for channel, user in zip(channels, users, strict=True):
        channel.AddMember(user=user)
        channel.AddReaction(id=parent, emoji="wave", user=user)
        channel.PinMessage(id=parent)
        channel.UpdateChannel(metadata={"by": user})
        channel.send(author=user, reply_to=parent, mentions=users)
    channels[1].MarkRead(user=users[0], id=channels[0].GetMessage(id=parent)["last_reply_id"])

    for api, channel in zip(apis, channels, strict=True):
        [pinned] = channel.ListPins()["messages"]
        assert (pinned["reply_count"], pinned["reactions"]) == (4, [{"emoji": "wave", "count": 4}])
        assert channel.ListMessages(replies=False)["messages"] == [pinned]
        assert len(channel.ListReplies(id=parent)["messages"]) == 4
        assert channel.ListReactors(id=parent, emoji="wave")["users"] == users
        assert len(channel.ListUserReactions(user=users[2], id=[parent])["reactions"]) == 1
        assert [each["id"] for each in channel.ListMembers()["members"]] == users
        assert channel.GetChannel()["metadata"] == {"by": users[3]}
        assert api.ListChannels(account="acme")["channels"] == [{"id": name}]

        lines = [api.ListUserChannels(user=user)["channels"][0] for user in users]
        assert [(each["unread"], each["mentions"]) for each in lines] == [
            (count, count) for count in [0, 2, 1, 0]
        ]


def test_a_sidebar_spans_owners_and_counts_survive_the_death_of_one(nodes):
    api, http = OverHttp(nodes[0]), nodes[0].http()
    staying, moving = (Channel(api, channel_owned_by(node)) for node in nodes)

    def write(channel, parent):
        channel.send(reply_to=parent, nonce="reply")
        channel.AddReaction(id=parent, emoji="wave", user="bob")

    parents = {}
    for channel in [staying, moving]:
        parents[channel.name] = channel.send()
        channel.AddMember(user="bob")
        write(channel, parents[channel.name])

    forwarded = http.metric("levee_forwarded_total")
    sidebar = every_item(api.ListUserChannels, "channels", user="bob")
    assert {each["id"]: each["unread"] for each in sidebar} == {staying.name: 1, moving.name: 1}
    assert http.metric("levee_forwarded_total") == forwarded

    parent = parents[moving.name]
    before = moving.GetMessage(id=parent)
    assert (before["reply_count"], before["reactions"][0]["count"]) == (1, 1)

    nodes[1].kill()
    wait_until(lambda: owner(http, moving.name) == node_id(nodes[0]))
    write(moving, parent)
    assert moving.GetMessage(id=parent) == before
    assert every_item(api.ListUserChannels, "channels", user="bob") == sidebar

    moving.AddReaction(id=parent, emoji="wave", user="cat")
    assert moving.GetMessage(id=parent)["reactions"] == [{"emoji": "wave", "count": 2}]
