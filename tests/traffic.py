"""Clients that keep writing while their servers are disturbed, and know what should be there."""

import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPException

from harness import TIMEOUT_SECONDS, channel_path, wait_until


def import_history(server, channels, each):
    """Old messages, a few hours apart, for a migration to copy."""
    lines = [
        {"channel_id": channel, "id": number << 45, "author_id": "old", "content": f"old {number}"}
        for channel in channels
        for number in range(each)
    ]
    server.cli("import", "-", stdin="".join(json.dumps(line) + "\n" for line in lines).encode())


class Client:
    """Sends, edits, deletes and purges in one channel, each request through any of the servers.

    It reads each write back at once, and follows the change feed. Unless it `retries`, every
    request must succeed.
    """

    def __init__(self, servers, channel, retries):
        self.servers = servers
        self.channel = channel
        self.retries = retries
        self.random = random.Random(channel)
        self.connections = {}
        self.writes = 0
        self.sends = []

        self.cursor = self.call("GET", "changes")["cursor"]
        self.expected = {each["id"]: each for each in servers[0].http().history(channel)}
        self.followed = dict(self.expected)

    def call(self, method, rest, body=None, **query):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            server = self.random.choice(self.servers)
            http = self.connections.setdefault(server.http_address, server.http())
            try:
                return http.call(method, channel_path(self.channel, rest), body, **query)
            except (OSError, HTTPException):
                if not self.retries or time.monotonic() > deadline:
                    raise
                self.connections.clear()
                time.sleep(0.02)

    def write(self):
        self.writes += 1
        text = str(self.writes)
        roll = self.random.random() if len(self.expected) > 5 else 0
        chosen = self.random.choice(list(self.expected)) if self.expected else None

        if roll < 0.6:
            self.sends.append({"author_id": "u1", "content": text, "nonce": text})
            sent = self.call("POST", "messages", self.sends[-1])
            self.expected[sent["id"]] = sent
        elif roll < 0.8:
            self.expected[chosen] = self.call("PATCH", f"messages/{chosen}", {"content": text})
        elif roll < 0.98:
            self.call("DELETE", f"messages/{chosen}")
            del self.expected[chosen]
        else:
            oldest, second = list(self.expected)[:2]
            self.call("POST", "purge", {"before": second})
            del self.expected[oldest]

        newest = self.call("GET", "messages", limit=5)["messages"]
        assert newest == list(self.expected.values())[:-6:-1]

    def follow(self):
        while (feed := self.call("GET", "changes", after=self.cursor))["changes"]:
            self.cursor = feed["cursor"]
            for change in feed["changes"]:
                if change["type"] == "deleted":
                    self.followed.pop(change["id"], None)
                elif change["type"] == "purged":
                    kept = (id_ for id_ in self.followed if int(id_) >= int(change["before"]))
                    self.followed = {id_: self.followed[id_] for id_ in kept}
                else:
                    self.followed[change["message"]["id"]] = change["message"]

    def run(self, stop):
        while not stop.wait(0.005):
            self.write()

    def check(self, server):
        """The history, the feed from its start, and the oldest nonce whose message is left."""
        self.servers = [server]
        self.connections.clear()
        assert server.http().history(self.channel) == list(self.expected.values())

        self.follow()
        assert self.followed == self.expected

        unedited = {
            each["content"]: each for each in self.expected.values() if "version" not in each
        }
        repeat = next(send for send in self.sends if send["content"] in unedited)
        assert self.call("POST", "messages", repeat) == unedited[repeat["content"]]


class Traffic:
    def __init__(self, servers, channels, retries=False):
        self.clients = [Client(servers, channel, retries) for channel in channels]
        self.runs = []

    @contextmanager
    def running(self):
        stop = threading.Event()
        with ThreadPoolExecutor(len(self.clients)) as pool:
            self.runs = [pool.submit(client.run, stop) for client in self.clients]
            try:
                self.let_it_write()
                yield self
                self.let_it_write()
            finally:
                stop.set()
                for run in self.runs:
                    run.result()

    def let_it_write(self, writes=20):
        goals = [client.writes + writes for client in self.clients]
        for client, run, goal in zip(self.clients, self.runs, goals, strict=True):
            wait_until(lambda c=client, r=run, g=goal: c.writes >= g or r.done())

    def check(self, server):
        for client in self.clients:
            client.check(server)
