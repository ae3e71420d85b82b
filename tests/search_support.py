"""Searches as a client does, and comes between a server and OpenSearch."""

from urllib.parse import urlencode, urlsplit

from harness import wait_until
from proxy import Proxy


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


class Link(Proxy):
    """A proxy to the server of a URL."""

    def __init__(self, url):
        parts = urlsplit(url)
        super().__init__(f"{parts.hostname}:{parts.port}")
        self.url = parts._replace(netloc=self.address).geturl()
