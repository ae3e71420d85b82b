"""Three Levee nodes over three Cassandra nodes, of which one each is killed under load."""

import itertools
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException

import pytest
from cql_support import needs_cql
from harness import ANY_PORTS, Http, channel_path, wait_until

from scripts.cassandra.cluster import SHORT_LIVED, temporary_cluster

pytestmark = [
    needs_cql,
    pytest.mark.timeout(900),
]

NODES = 3
CHANNELS = [f"channel-{number}" for number in range(8)]
CLIENTS_A_CHANNEL = 2
SENDS_A_PHASE = 25  # By every client, so that each channel is seen to get through each failure.
EDIT_EVERY = 5
PAGE = 100


class Client:
    """Writes to one channel through any node, and reads each write back through any node."""

    def __init__(self, name, channel, servers):
        self.name = name
        self.channel = channel
        self.connections = [Http(server.http_address) for server in servers]
        self.random = random.Random(name)
        self.acknowledged = []
        self.failures = 0

    def run(self, stop):
        for number in itertools.count():
            if stop.is_set():
                return

            text = f"{self.name} {number}"
            body = {"author_id": self.name, "content": text, "nonce": text}
            message = self.insist("POST", channel_path(self.channel), body)
            self.expect_on_newest_page(message)

            if number % EDIT_EVERY == 0:
                path = channel_path(self.channel, f"messages/{message['id']}")
                message = self.insist("PATCH", path, {"content": f"{text}, edited"})
                self.expect_on_newest_page(message)

            self.acknowledged.append(message)

    def expect_on_newest_page(self, message):
        page = self.insist("GET", channel_path(self.channel), limit=PAGE)["messages"]
        scrolled_off = len(page) == PAGE and int(page[-1]["id"]) > int(message["id"])
        assert message in page or scrolled_off, f"a stale read lacks {message}"

    def insist(self, method, path, body=None, **query):
        def attempt():
            http = self.random.choice(self.connections)
            with suppress(OSError, HTTPException):
                status, reply = http.request(method, path, body, **query)
                if status == 200:
                    return reply
                assert reply["error"]["code"] in ["unavailable", "unknown"], reply

            self.failures += 1
            http.connection.close()
            return None

        return wait_until(attempt)


def wait_for_progress(clients, runs):
    for client, goal in [(each, len(each.acknowledged) + SENDS_A_PHASE) for each in clients]:
        while len(client.acknowledged) < goal:
            for run in runs:
                with suppress(TimeoutError):
                    run.result(timeout=0.01)


def test_no_message_is_lost_or_doubled_and_no_read_is_stale(start_server, data):
    with temporary_cluster(NODES, SHORT_LIVED) as cassandra, ThreadPoolExecutor(100) as pool:
        url = f"cql://{cassandra.addresses}/chat?replication=3"

        # They start at once, so they also race to create the schema and to claim node IDs.
        def start(node):
            return start_server("--messages", url, "--data", data / str(node), *ANY_PORTS)

        servers = list(pool.map(start, range(NODES)))
        clients = [
            Client(f"{channel}-{number}", channel, servers)
            for channel in CHANNELS
            for number in range(CLIENTS_A_CHANNEL)
        ]

        stop = threading.Event()
        runs = [pool.submit(client.run, stop) for client in clients]
        try:
            wait_for_progress(clients, runs)
            cassandra.nodes[0].stop(signal.SIGKILL)
            wait_for_progress(clients, runs)
            servers.pop(0).kill()
            wait_for_progress(clients, runs)
        finally:
            stop.set()
        for run in runs:
            run.result()

        for channel, server in itertools.product(CHANNELS, servers):
            sent = [each for it in clients if it.channel == channel for each in it.acknowledged]
            assert server.http().history(channel) == sorted(sent, key=lambda it: int(it["id"]))

        assert sum(client.failures for client in clients) > 0, "no client met a failure"
