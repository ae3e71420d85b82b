"""An HTTP proxy on loopback that fails in the ways that a scenario asks for."""

import json
import re
import select
import socket
import socketserver
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

# This fault lets the server do what was asked, and then hangs up on the client.
LOSE_REPLY = "lose the reply"

# A fault is that, or else a reply that the proxy gives in the server's place.
Fault = str | bytes


def reply(status: int, body: object, **headers: object) -> bytes:
    text = body if isinstance(body, str) else json.dumps(body)
    headers |= {"content_length": len(text.encode()), "connection": "close"}
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status} Fault\r\n{lines}\r\n{text}".encode()


def refusal(status: int, code: str, **headers: object) -> bytes:
    return reply(status, {"error": {"code": code, "message": "from the proxy"}}, **headers)


@dataclass
class Seen:
    line: str  # As in "POST /v1/jobs HTTP/1.1".
    body: Any
    time: float
    fault: Fault | None


class Proxy(socketserver.ThreadingTCPServer):
    """It takes one request on each connection. `upstream` gives the server's present address."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, upstream: Callable[[], str]) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.upstream = upstream
        self.connections: set[socket.socket] = set()
        self._seen: list[Seen] = []
        self._faults: dict[str, list[Fault | None]] = {}
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def inject(self, pattern: str, *faults: Fault | None) -> None:
        """The next requests whose first line matches get these in turn. None lets one through."""
        with self._lock:
            self._faults[pattern] = list(faults)

    def seen(self, pattern: str) -> list[Seen]:
        with self._lock:
            return [each for each in self._seen if re.search(pattern, each.line)]

    def reset(self) -> None:
        with self._lock:
            self._seen.clear()
            self._faults.clear()

    def cut_connections(self) -> None:
        for connection in self.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.shutdown()
        self.cut_connections()
        self.server_close()

    def process_request(self, request: Any, client_address: Any) -> None:
        self.connections.add(request)
        super().process_request(request, client_address)

    def fault_for(self, line: str, body: bytes) -> Fault | None:
        with self._lock:
            due = [left for key, left in self._faults.items() if left and re.search(key, line)]
            fault = due[0].pop(0) if due else None
            self._seen.append(Seen(line, json.loads(body or "null"), time.monotonic(), fault))
            return fault


class Relay(socketserver.StreamRequestHandler):
    server: Proxy
    disable_nagle_algorithm = True

    def handle(self) -> None:
        try:
            with suppress(OSError):
                self.relay()
        finally:
            self.server.connections.discard(self.connection)

    def relay(self) -> None:
        head = b""
        while (line := self.rfile.readline()).strip():
            if not line.lower().startswith(b"connection:"):
                head += line
        length = re.search(rb"(?im)^content-length: (\d+)", head)
        size = int(length[1]) if length else 0
        body = self.rfile.read(size)
        if not line or len(body) < size:
            return

        fault = self.server.fault_for(head.decode().partition("\r\n")[0], body)
        if isinstance(fault, bytes):
            self.wfile.write(fault)
            return

        host, _, port = self.server.upstream().rpartition(":")
        with socket.create_connection((host, int(port))) as server:
            server.sendall(head + b"Connection: close\r\n\r\n" + body)

            # A client that is readable has hung up, and the server must see that too.
            while self.connection not in select.select([server, self.connection], [], [])[0]:
                chunk = server.recv(1 << 16)
                if not chunk or fault == LOSE_REPLY:
                    return
                self.wfile.write(chunk)
