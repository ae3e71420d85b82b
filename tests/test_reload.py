"""SIGHUP, which reloads tokens, signing keys and certificates."""

import secrets
import shutil
import ssl

import grpc
import pytest
from access_support import Certificate, signed
from cql_support import needs_cql
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import ANY_PORTS
from ring_support import members, writer_of
from stock_grpc import StockClient

OLD, NEW, KEPT = (secrets.token_hex(32) for _ in range(3))
RELOADED = "reloaded the tokens"


class Files:
    """What a server reads again."""

    def __init__(self, folder):
        self.tokens, self.keys = folder / "tokens", folder / "keys"
        self.flags = ["--tokens-file", self.tokens, "--signing-keys", self.keys]
        self.write(OLD, KEPT)

    def write(self, *values):
        self.tokens.write_text("".join(f"admin:{value}\n" for value in values))
        self.keys.write_text("".join(f"{value}\n" for value in values))


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


def plain(token):
    return {"authorization": f"Bearer {token}"}


def accepted_by(http):
    """The values that count as tokens, which must be those that count as keys."""

    def accepts(headers):
        http.headers = headers
        return http.request("GET", "/v1/channels")[0] == 200

    tokens = {value for value in (OLD, NEW, KEPT) if accepts(plain(value))}
    assert tokens == {value for value in (OLD, NEW, KEPT) if accepts(signed(key=value))}
    return tokens


def replace(certificate, other):
    shutil.copy(other.path, certificate.path)
    shutil.copy(other.key, certificate.key)


def check_health(channel):
    health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=60)


def secure_channel(server, certificate):
    trust = grpc.ssl_channel_credentials(certificate.path.read_bytes())
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    return grpc.secure_channel(server.grpc_address, trust, options)


def test_tokens_and_keys_change_under_open_connections(start_server, data, files):
    server = start_server("--data", data, *ANY_PORTS, *files.flags)
    http = server.http()
    assert accepted_by(http) == {OLD, KEPT}
    socket = http.connection.sock

    rpc, streams = StockClient(server.grpc_address), {}
    for value in (OLD, KEPT):
        for kind, headers in [("plain", plain(value)), ("signed", signed(key=value))]:
            rpc.metadata = list(headers.items())
            streams[value, kind] = rpc.WatchChanges(channel_id="c")
            next(streams[value, kind])

    files.write(NEW, KEPT)
    assert RELOADED in server.reload()
    assert accepted_by(http) == {NEW, KEPT}
    assert http.connection.sock is socket

    server.http(headers=plain(NEW)).send("c", "hello")
    for kind in ("plain", "signed"):
        assert next(streams[KEPT, kind]).changes[0].message.content == "hello"
        with pytest.raises(grpc.RpcError) as ending:
            next(streams[OLD, kind])
        assert ending.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_a_bad_file_keeps_all_that_is_in_use(start_server, data, files):
    server = start_server("--data", data, *ANY_PORTS, *files.flags)

    for spoil, cause in [
        (lambda: files.keys.write_text("short\n"), "at least 32 bytes"),
        (lambda: files.keys.unlink(), "can't read --signing-keys"),
        (lambda: files.tokens.write_text(NEW), "must be SCOPES:TOKEN"),
        (lambda: files.write(), "holds no token"),
    ]:
        files.write(NEW)
        spoil()
        line = server.reload()
        assert ("can't reload" in line, cause in line, NEW in line) == (True, True, False)
        assert accepted_by(server.http()) == {OLD, KEPT}


def test_a_server_without_files_goes_on(server, http):
    assert RELOADED in server.reload()
    http.send("c", "hello")


def test_new_connections_get_the_new_certificate_and_old_ones_go_on(start_server, data, tmp_path):
    served, new = Certificate(tmp_path / "served"), Certificate(tmp_path / "new")
    server = start_server("--data", data, *ANY_PORTS, *served.flags)

    # These trust only the old certificate, so they couldn't connect again.
    old_trust = served.trusting()
    https, channel = server.http(tls=old_trust), secure_channel(server, served)
    https.send("c", "before")
    check_health(channel)

    shutil.copy(new.path, served.path)
    assert "is not the key of" in server.reload()
    server.http(tls=old_trust).call("GET", "/healthz")

    replace(served, new)
    assert RELOADED in server.reload()
    https.send("c", "after")
    check_health(channel)

    assert len(server.http(tls=new.trusting()).history("c")) == 2
    check_health(secure_channel(server, new))
    with pytest.raises(ssl.SSLCertVerificationError):
        server.http(tls=old_trust).call("GET", "/healthz")


@needs_cql
def test_a_ring_changes_its_token_and_its_authority_without_a_restart(start_node, files, tmp_path):
    served, new = Certificate(tmp_path / "served"), Certificate(tmp_path / "new")
    authorities = tmp_path / "authorities.pem"
    shutil.copy(served.path, authorities)
    flags = [*files.flags, *served.flags, "--tls-ca", authorities]
    nodes = [start_node(name, *flags) for name in range(2)]

    def reload_all():
        assert all(RELOADED in node.reload() for node in nodes)

    authorities.write_text(served.path.read_text() + new.path.read_text())
    files.write(OLD, NEW)
    reload_all()
    replace(served, new)
    files.write(NEW, OLD)
    reload_all()
    shutil.copy(new.path, authorities)
    files.write(NEW)
    reload_all()

    # The third node has only the new certificate, and knows only the new token.
    nodes.append(start_node(2, *flags))
    http = nodes[0].http(tls=new.trusting(), headers=plain(NEW))
    assert len(members(http)) == 3

    sent = [http.send(f"channel-{number}", "hello") for number in range(40)]
    assert len({writer_of(message) for message in sent}) == 3
