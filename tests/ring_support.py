"""Asks servers about their ring, and comes between one and its cluster."""

import select
import socket
import threading
from contextlib import suppress

from harness import wait_until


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


class SlowLink:
    """A proxy to one CQL node, which can keep back the first statement that holds some text."""

    def __init__(self, target):
        host, port = target.split(":")
        self.target = (host, int(port))
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.marker = None
        self.held = []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self.relay, args=[client], daemon=True).start()

    def relay(self, client):
        with suppress(OSError), client:
            server = socket.create_connection(self.target)
            while (ready := select.select([client, server], [], [])[0][0]) and (
                data := ready.recv(1 << 16)
            ):
                if ready is client and self.marker and self.marker in data:
                    self.marker = None
                    self.held.append((server, data))
                else:
                    (server if ready is client else client).sendall(data)

    def hold(self, text):
        self.marker = text.encode()

    def wait_until_held(self):
        wait_until(lambda: self.held)

    def let_go(self, then_hold=""):
        server, data = self.held.pop()
        self.hold(then_hold)
        server.sendall(data)

    def close(self):
        self.listener.close()
