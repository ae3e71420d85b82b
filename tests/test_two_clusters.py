"""Each cluster of a migration gets its own credentials and TLS settings, and no other's."""

import socketserver
import struct
import threading

import pytest
from harness import ANY_PORTS, levee, wait_until
from migration_support import migrate, run_migrate

# From version 4 of CQL's native protocol.
HEADER = struct.Struct(">BBhBi")
ERROR, STARTUP, AUTHENTICATE, OPTIONS, SUPPORTED = 0x00, 0x01, 0x03, 0x05, 0x06
BAD_CREDENTIALS = 0x0100
TLS_HANDSHAKE = 0x16

LOGINS = {
    "LEVEE_CQL_USER": "first",
    "LEVEE_CQL_PASSWORD": "first-secret",
    "LEVEE_OTHER_CQL_USER": "second",
    "LEVEE_OTHER_CQL_PASSWORD": "second-secret",
}


def cql_string(text):
    return struct.pack(">H", len(text)) + text


class RefusingNode(socketserver.StreamRequestHandler):
    """Notes how a client begins, with TLS or with a login, and refuses it."""

    def handle(self):
        while len(header := self.rfile.read(HEADER.size)) == HEADER.size:
            version, _, stream, opcode, size = HEADER.unpack(header)
            if version == TLS_HANDSHAKE:
                self.server.seen.add("TLS")
                return

            body = self.rfile.read(size)
            if opcode == OPTIONS:
                answer, reply = SUPPORTED, b"\0\0"
            elif opcode == STARTUP:
                answer, reply = AUTHENTICATE, cql_string(b"PasswordAuthenticator")
            else:
                self.server.seen.add(body[5:].decode().replace("\0", ":"))
                answer, reply = ERROR, struct.pack(">i", BAD_CREDENTIALS) + cql_string(b"refused")
            self.wfile.write(HEADER.pack(0x84, 0, stream, answer, len(reply)) + reply)


@pytest.fixture
def clusters():
    nodes = [socketserver.ThreadingTCPServer(("127.0.0.1", 0), RefusingNode) for _ in range(2)]
    for node in nodes:
        node.daemon_threads = True
        node.seen = set()
        node.address = f"127.0.0.1:{node.server_address[1]}"
        threading.Thread(target=node.serve_forever, args=[0.01]).start()

    yield nodes

    for node in nodes:
        node.shutdown()
        node.server_close()


@pytest.mark.parametrize(
    ("tls", "expected"),
    [
        ([], ["first:first-secret", "second:second-secret"]),
        (["--cql-tls"], ["TLS", "second:second-secret"]),
        (["--other-cql-tls"], ["first:first-secret", "TLS"]),
    ],
)
def test_each_cluster_gets_only_its_own_settings(start_server, data, clusters, tls, expected):
    other = ["--other-cql-nodes", f"unused.invalid,{clusters[1].address}"]
    server = start_server("--data", data, *ANY_PORTS, *other, *tls, env=LOGINS)

    shown = ""
    for cluster in clusters:
        done = run_migrate(server, "start", "--to", f"cql://{cluster.address}/chat")
        shown += done.stdout + done.stderr
        wait_until(lambda cluster=cluster: cluster.seen)
    assert [cluster.seen for cluster in clusters] == [{each} for each in expected]

    shown += str(migrate(server, "status"))
    server.stop()
    assert "-secret" not in shown + "".join(server.log)
    assert not any(b"-secret" in file.read_bytes() for file in data.rglob("*") if file.is_file())


def test_the_other_settings_need_their_nodes(data):
    done = levee("serve", "--data", data, *ANY_PORTS, env=LOGINS, check=False)
    assert (done.returncode, "need --other-cql-nodes" in done.stderr) == (2, True)
