"""Starting, stopping and crashing."""

import itertools
import random
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import pytest
from harness import ANY_PORTS, channel_path, levee, wait_until

POLLS_ANSWERED = 'levee_request_seconds_count{operation="ListChanges"}'


def connect(address):
    return socket.create_connection(tuple(address.split(":")), timeout=60)


def refuses_connections(address):
    try:
        connect(address).close()
    except ConnectionError:
        return True
    return False


def failed_start(*arguments, **options):
    done = levee("serve", *arguments, check=False, **options)
    assert done.returncode != 0
    return done.stderr


def test_a_data_directory_in_use_is_refused(server, data):
    sent = server.http().send("c", "kept")

    assert "is in use by another Levee" in failed_start("--data", data, *ANY_PORTS)
    assert "is in use" in levee("export", "--data", data, check=False).stderr

    server.restart()
    assert server.http().history("c") == [sent]


@pytest.mark.parametrize(("taken", "free"), [("http", "grpc"), ("grpc", "http")])
def test_a_taken_port_is_refused(server, tmp_path, taken, free):
    address = getattr(server, f"{taken}_address")
    cause = failed_start(
        "--data", tmp_path / "2", f"--{taken}", address, f"--{free}", "127.0.0.1:0"
    )

    assert address in cause
    assert "already in use" in cause


def test_a_newer_format_is_refused_by_name(server, data):
    server.stop()
    (data / "FORMAT").write_text("levee 99\n")

    assert "storage format 99" in failed_start("--data", data, *ANY_PORTS)


def test_damage_in_the_log_is_reported_and_not_skipped(server, data):
    http = server.http()
    for number in range(200):
        http.send("c", str(number))
    server.kill()

    log = max((data / "rocksdb").glob("*.log"))
    damaged = bytearray(log.read_bytes())
    damaged[len(damaged) // 10] ^= 1
    log.write_bytes(damaged)

    assert f"the log {log.name} is damaged" in failed_start("--data", data, *ANY_PORTS)


def test_a_flag_beats_a_variable_which_beats_the_file(start_server, tmp_path):
    config = tmp_path / "levee.toml"
    config.write_text(f'data = "{tmp_path}/data"\nnode_id = 1\n')

    def node_id(*arguments, **variables):
        server = start_server("--config", config, *ANY_PORTS, *arguments, env=variables)
        sent = server.http().send("c", "hello")
        server.stop()
        return int(sent["id"]) >> 12 & 1023

    assert node_id() == 1
    assert node_id(LEVEE_NODE_ID="010") == 10
    assert node_id("--node-id", 3, LEVEE_NODE_ID="2") == 3


def test_bad_settings_are_named(tmp_path, data):
    config = tmp_path / "levee.toml"
    config.write_text("\nnode-ids = 1\n")
    usual = ["--data", data, *ANY_PORTS]

    assert "levee.toml:2: unknown setting 'node-ids'" in failed_start(*usual, "--config", config)
    assert "missing.toml" in failed_start(*usual, "--config", tmp_path / "missing.toml")
    assert "LEVEE_THREADS" in failed_start(*usual, env={"LEVEE_THREADS": "many"})
    assert "--node-id must be 0 to 1023" in failed_start(*usual, "--node-id", 1024)
    assert "--http must be HOST:PORT" in failed_start("--data", data, "--http", "7480")
    assert "URL" in failed_start(*usual, "--messages", "postgres://localhost")


def test_sigterm_finishes_what_is_in_flight(server):
    body = b'{"author_id": "u1", "content": "in flight"}'
    idle = connect(server.http_address)

    sending = connect(server.http_address)
    sending.sendall(b"POST /v1/channels/c/messages HTTP/1.1\r\nExpect: 100-continue\r\n")
    sending.sendall(b"Content-Length: %d\r\n\r\n" % len(body))
    assert sending.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"

    # Once the first of these is answered, the second has been read.
    polling = connect(server.http_address)
    polling.sendall(
        b"HEAD /healthz HTTP/1.1\r\n\r\n"
        b"GET /v1/channels/quiet/changes?wait_ms=300000 HTTP/1.1\r\n\r\n"
    )
    polling.recv(1000)

    server.process.send_signal(signal.SIGTERM)
    wait_until(lambda: refuses_connections(server.http_address))
    sending.sendall(body)

    assert sending.makefile("rb").read().startswith(b"HTTP/1.1 200 OK")
    assert b'"changes":[]' in polling.makefile("rb").read()
    assert idle.recv(1) == b""
    assert server.process.wait(60) == 0

    server.start()
    assert [message["content"] for message in server.http().history("c")] == ["in flight"]


def test_a_long_poll_ends_when_its_client_leaves(server, http):
    with connect(server.http_address) as leaving:
        leaving.sendall(b"GET /v1/channels/c/changes?wait_ms=300000 HTTP/1.1\r\n\r\n")

    assert wait_until(lambda: http.metric(POLLS_ANSWERED)) == 1


class Writer:
    """Sends, edits and deletes in its own channel, and remembers what was acknowledged."""

    def __init__(self, seed):
        self.channel = f"c{seed}"
        self.random = random.Random(seed)
        self.numbers = itertools.count()
        self.expected = {}
        self.acknowledged = 0
        self.pending = None

    def next_request(self):
        number = str(next(self.numbers))
        kind = self.random.choice(["POST", "POST", "PATCH", "DELETE"]) if self.expected else "POST"
        if kind == "POST":
            return kind, None, {"author_id": "u1", "content": number, "nonce": number}
        target = self.random.choice(list(self.expected))
        return kind, target, {"content": number} if kind == "PATCH" else None

    def write(self, http):
        """A write whose answer was lost is repeated, as a real client would."""
        self.pending = self.pending or self.next_request()
        method, target, body = self.pending
        path = channel_path(self.channel) + (f"/{target}" if target else "")

        reply = http.call(method, path, body)
        if method == "DELETE":
            del self.expected[target]
        else:
            self.expected[reply["id"]] = reply
        self.pending = None
        self.acknowledged += 1

    def write_until_the_server_dies(self, http):
        try:
            while True:
                self.write(http)
        except (OSError, HTTPException):
            return


def test_kill_9_under_load_loses_no_acknowledged_write(server):
    writers = [Writer(seed) for seed in range(8)]

    def acknowledged():
        return sum(writer.acknowledged for writer in writers)

    with ThreadPoolExecutor(len(writers)) as pool:
        for _ in range(10):
            goal = acknowledged() + 400
            loads = [pool.submit(w.write_until_the_server_dies, server.http()) for w in writers]
            wait_until(lambda goal=goal: acknowledged() >= goal)
            server.kill()
            for load in loads:
                load.result()
            server.start()

    http = server.http()
    for writer in writers:
        writer.write(http)
        assert http.history(writer.channel) == list(writer.expected.values())
