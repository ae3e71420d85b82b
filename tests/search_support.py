"""Searches as a client does, and comes between a server and OpenSearch."""

import select
import socket
import threading
from contextlib import suppress
from urllib.parse import urlencode, urlsplit

from harness import wait_until


def ask(http, q, **fields):
    """Gives the status and the reply. A list is a parameter that is repeated."""
    return http.request("GET", "/v1/search?" + urlencode({"q": q} | fields, doseq=True))


def search(http, q, **fields):
    status, reply = ask(http, q, **fields)
    assert status == 200, reply
    return reply


def texts_of(reply):
    return [message["content"] for message in reply["messages"]]


def found(http, q, **fields):
    """The texts of the first answer that claims to be complete."""

    def complete_reply():
        reply = search(http, q, **fields)
        return not reply["indexing"] and reply

    return texts_of(wait_until(complete_reply))


def wait_to_find(http, texts, q, **fields):
    """For messages that were written a moment ago, which even a complete answer may lack."""
    wait_until(lambda: found(http, q, **fields) == texts)


def refusal(http, q, **fields):
    """The error's code, a colon and its message."""
    status, reply = ask(http, q, **fields)
    assert status != 200, reply
    return "{code}: {message}".format(**reply["error"])


class Link:
    """A proxy to the server of a URL. While it is cut, it closes every connection."""

    def __init__(self, url):
        parts = urlsplit(url)
        self.target = (parts.hostname, parts.port)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = parts._replace(netloc=f"127.0.0.1:{self.listener.getsockname()[1]}").geturl()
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
                ready = select.select([client, server], [], [])[0][0]
                data = ready.recv(1 << 16)
                if not data or self.is_cut:
                    return
                (server if ready is client else client).sendall(data)

    def close(self):
        self.listener.close()
