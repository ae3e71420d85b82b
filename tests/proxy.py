"""Comes between a server and another that it depends on."""

import select
import socket
import threading
from contextlib import suppress


class Proxy:
    """Passes TCP connections on to `target`. While it is cut, it closes every connection."""

    def __init__(self, target):
        host, port = target.split(":")
        self.target = (host, int(port))
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.is_cut = False
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self.relay, args=[client], daemon=True).start()

    def relay(self, client):
        with suppress(OSError), client, socket.create_connection(self.target) as server:
            while True:
                sender = select.select([client, server], [], [])[0][0]
                data = sender.recv(1 << 16)
                if not data or self.is_cut:
                    return
                if sender is client:
                    self.pass_on(server, data)
                else:
                    client.sendall(data)

    def pass_on(self, server, data):
        server.sendall(data)

    def close(self):
        self.listener.close()
