"""Asks servers about their ring, and comes between one and its cluster."""

from harness import wait_until
from proxy import Proxy


def members(http):
    return http.call("GET", "/v1/ring")["members"]


def node_id(server):
    return next(each["node_id"] for each in members(server.http()) if each["answering"])


def owner(http, channel):
    return http.call("GET", "/v1/ring", channel=channel)["owner"]["node_id"]


def channel_owned_by(server, stem="channel"):
    http, wanted = server.http(), node_id(server)
    names = (f"{stem}-{number}" for number in range(1000))
    return next(name for name in names if owner(http, name) == wanted)


def writer_of(message):
    return int(message["id"]) >> 12 & 1023


class SlowLink(Proxy):
    """A proxy to one CQL node, which can keep back the first statement that holds some text."""

    def __init__(self, target):
        self.marker = None
        self.held = []
        super().__init__(target)

    def pass_on(self, server, data):
        if self.marker and self.marker in data:
            self.marker = None
            self.held.append((server.dup(), data))  # It outlasts the client's connection.
        else:
            server.sendall(data)

    def hold(self, text):
        self.marker = text.encode()

    def wait_until_held(self):
        wait_until(lambda: self.held)

    def let_go(self, then_hold=""):
        server, data = self.held.pop()
        self.hold(then_hold)
        with server:
            server.sendall(data)
