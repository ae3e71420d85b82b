"""A follower ends with the server's history although a write reaches the cluster late."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from cql_support import CLUSTER, needs_cql
from harness import channel_path, wait_until
from ring_support import SlowLink, channel_owned_by, node_id, owner

pytestmark = [
    needs_cql,
    pytest.mark.skipif("," in CLUSTER, reason="the proxy stands before a cluster of one node"),
]

LATE = {"author_id": "u1", "content": "this one is late"}


class Follower:
    """Does what docs/messages.md says."""

    def __init__(self, http, channel):
        self.http = http
        self.path = channel_path(channel, "changes")
        self.cursor = http.call("GET", self.path)["cursor"]
        self.messages = {each["id"]: each for each in http.history(channel)}

    def catch_up(self):
        while (feed := self.http.call("GET", self.path, after=self.cursor))["changes"]:
            self.cursor = feed["cursor"]
            for change in feed["changes"]:
                self.messages[change["message"]["id"]] = change["message"]
        return [self.messages[id_] for id_ in sorted(self.messages, key=int)]


@pytest.fixture
def link():
    link = SlowLink(CLUSTER)
    yield link
    link.close()


def test_a_write_that_timed_out(start_node, url, link):
    behind_link = url.replace(CLUSTER, link.address)
    http = start_node(0, messages=behind_link).http()
    follower = Follower(http, "c")

    link.hold(LATE["content"])
    assert http.request("POST", channel_path("c"), LATE)[1]["error"]["code"] == "unknown"
    http.send("c", "next")
    follower.catch_up()

    link.let_go()
    wait_until(lambda: len(http.history("c")) == 2)
    assert follower.catch_up() == http.history("c")


def test_an_owner_that_froze_adds_no_twin_to_the_repeat_of_its_send(start_node, url, link):
    survivor = start_node(0)
    frozen = start_node(1, messages=url.replace(CLUSTER, link.address))
    channel = channel_owned_by(frozen)
    send = LATE | {"nonce": "a nonce that is late"}

    link.hold(send["nonce"])  # Its lookup,
    with ThreadPoolExecutor() as pool:
        first_try = pool.submit(frozen.http().request, "POST", channel_path(channel), send)
        link.wait_until_held()
        link.let_go(then_hold=send["nonce"])  # and then its write.
        link.wait_until_held()
        frozen.process.send_signal(signal.SIGSTOP)

        wait_until(lambda: owner(survivor.http(), channel) == node_id(survivor))
        repeat = survivor.http().call("POST", channel_path(channel), send)
        link.let_go()
        frozen.process.send_signal(signal.SIGCONT)
        assert first_try.result()[1]["error"]["code"] == "unknown"

    assert frozen.http().call("POST", channel_path(channel), send) == repeat
    assert survivor.http().history(channel) == [repeat]


def test_a_write_from_an_owner_that_crashed(start_node, url, link):
    survivor = start_node(0, "--node-id", 0)
    peers = ["--peers", survivor.grpc_address]
    crashing = start_node(1, "--node-id", 1, *peers, messages=url.replace(CLUSTER, link.address))
    channel = channel_owned_by(crashing)
    http = survivor.http()
    follower = Follower(http, channel)

    link.hold(LATE["content"])
    with ThreadPoolExecutor() as pool:
        pool.submit(crashing.http().request, "POST", channel_path(channel), LATE)
        link.wait_until_held()
        crashing.kill()

    assert follower.catch_up() == []
    following = http.send(channel, "next")
    assert follower.catch_up() == [following]

    link.let_go()
    wait_until(lambda: len(http.history(channel)) == 2)
    wait_until(lambda: follower.catch_up() == http.history(channel))
