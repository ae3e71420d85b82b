"""Erasures across the owners of channels, the node that holds the queue, and a node's death."""

import json

import pytest
from chat_client import Channel, OverHttp
from cql_support import needs_cql
from harness import wait_until
from job_client import Jobs
from ring_support import channel_owned_by, members, node_id, owner

pytestmark = needs_cql


@pytest.fixture
def nodes(start_node):
    """The first runs the erasures."""
    started = [start_node(number, "--node-id", number) for number in range(2)]
    wait_until(lambda: all(len(members(node.http())) == 2 for node in started))

    runner = owner(started[0].http(), "*")
    return sorted(started, key=lambda node: node_id(node) != runner)


def chat_in(channel):
    """Gives the ID of Bob's message, which Ann reacts and replies to."""
    parent = channel.send(author="bob")
    channel.send(author="ann", reply_to=parent, nonce="reply")
    for user in ["ann", "bob"]:
        channel.AddMember(user=user)
        channel.AddReaction(id=parent, emoji="wave", user=user)
    return parent


def assert_only_bob_is_left(channel, parent):
    [message] = channel.ListMessages()["messages"]
    assert (message["id"], message.get("reply_count", 0)) == (parent, 0)
    assert message["reactions"] == [{"emoji": "wave", "count": 1}]
    assert [each["id"] for each in channel.ListMembers()["members"]] == ["bob"]


def when_done(api, erasure):
    wait_until(lambda: api.GetErasure(id=erasure["id"])["state"] == "done")
    return api.GetErasure(id=erasure["id"])


def test_an_erasure_reaches_every_owner_and_the_node_that_holds_the_queue(nodes):
    runner, other = nodes
    api, jobs = OverHttp(other), Jobs(other.http())
    jobs.enqueue({"account": "leaving"}, {"account": "staying"})

    staying = [Channel(api, channel_owned_by(node, "staying/c")) for node in nodes]
    leaving = [Channel(api, channel_owned_by(node, "leaving/c")) for node in nodes]
    parents = [chat_in(channel) for channel in [*staying, *leaving]]
    cursor = staying[1].ListChanges()["cursor"]

    started = [api.StartErasure(user="ann", account="staying"), api.StartErasure(account="leaving")]
    assert started[0]["user"] == "ann"
    of_user, of_account = (when_done(api, each) for each in started)
    assert OverHttp(runner).ListErasures()["erasures"] == [of_account, of_user]
    assert '"ann"' not in json.dumps(of_user)

    counted = ["messages", "channels", "reactions", "memberships"]
    assert [of_user["counts"][name] for name in counted] == [2, 2, 2, 2]
    for channel, parent in zip(staying, parents, strict=False):
        assert_only_bob_is_left(channel, parent)
    assert "deleted" in {each["type"] for each in staying[1].ListChanges(after=cursor)["changes"]}

    assert [of_account["counts"][name] for name in ["messages", "channels", "jobs"]] == [4, 2, 1]
    assert api.ListChannels(account="leaving")["channels"] == []
    assert [each["id"] for each in api.ListAccounts()["accounts"]] == ["staying"]
    assert any("nodetool" in each.get("command", "") for each in of_account["unreached"])


def test_the_next_owner_resumes_the_erasure_of_a_node_that_died(nodes):
    runner, other = nodes
    api = OverHttp(other)
    channels = [Channel(api, channel_owned_by(node)) for node in nodes]
    parents = [chat_in(channel) for channel in channels]

    erasure = api.StartErasure(user="ann")
    runner.kill()

    when_done(api, erasure)
    for channel, parent in zip(channels, parents, strict=True):
        assert_only_bob_is_left(channel, parent)
