"""Clients that flood or stall, and what a server's memory has come to."""

import contextlib
import re
import select
import socket
import threading
from pathlib import Path

import grpc
from google.protobuf import message_factory
from harness import IS_SANITIZED, TIMEOUT_SECONDS, Server
from stock_grpc import StockClient

MIB = 1 << 20


def peak_memory(server: Server) -> int:
    """The most bytes that it has had resident. A sanitizer's own would drown those, so then 0."""
    if IS_SANITIZED:
        return 0

    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024


def shed(server: Server, limit: str) -> float:
    return server.http().metric(f'levee_shed_total{{limit="{limit}"}}')


def connect(address: str) -> socket.socket:
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), timeout=TIMEOUT_SECONDS)


def has_ended(connection: socket.socket) -> bool:
    """Whether the server has closed it. Reads nothing."""
    poll = select.poll()
    poll.register(connection, select.POLLRDHUP)
    return bool(poll.poll(0))


def open_channel(address: str) -> grpc.Channel:
    """With a connection of its own, which takes a reply only as fast as its caller does."""
    options = {"enable_http_proxy": 0, "use_local_subchannel_pool": 1, "http2.bdp_probe": 0}
    return grpc.insecure_channel(address, [(f"grpc.{name}", on) for name, on in options.items()])


def encode(client: StockClient, method: str, **fields: object) -> bytes:
    request = message_factory.GetMessageClass(client.service.methods_by_name[method].input_type)
    return request(**fields).SerializeToString()


class StallingRelay:
    """Passes on the first `limit` bytes of one client, and all that the server says."""

    def __init__(self, server_address: str, limit: int) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.server = connect(server_address)
        self.left = limit
        threading.Thread(target=self._relay, daemon=True).start()

    def _relay(self) -> None:
        with contextlib.suppress(OSError), self.listener.accept()[0] as client:
            while True:
                sender = select.select([client, self.server], [], [])[0][0]
                if not (received := sender.recv(MIB)):
                    return
                if sender is self.server:
                    client.sendall(received)
                else:
                    self.server.sendall(received[: self.left])
                    self.left = max(self.left - len(received), 0)

    def close(self) -> None:
        self.listener.close()
        with contextlib.suppress(OSError):
            self.server.shutdown(socket.SHUT_RDWR)
