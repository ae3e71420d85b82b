"""TLS on both ports, in the commands, and with tokens between the nodes of a ring."""

import json
import socket
import ssl

import grpc
import pytest
from access_support import TOKENS, WITH_TOKENS, Certificate, bearer
from cql_support import ACCESS, needs_cql, temporary_keyspace
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import ANY_PORTS, levee, wait_until
from job_client import Jobs


@pytest.fixture
def certificate(tmp_path):
    return Certificate(tmp_path / "own")


@pytest.fixture
def secure(start_server, data, certificate):
    return start_server("--data", data, *ANY_PORTS, *certificate.flags)


@pytest.fixture
def https(secure, certificate):
    return secure.http(tls=certificate.trusting())


def test_https_carries_requests_and_replies_of_many_records(https):
    sent = [https.send("c", str(number) * 100_000) for number in range(10)]
    assert https.history("c") == sent


def test_a_stock_grpc_client_connects(secure, certificate):
    trust = grpc.ssl_channel_credentials(certificate.path.read_bytes())
    channel = grpc.secure_channel(secure.grpc_address, trust, [("grpc.enable_http_proxy", 0)])

    reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=60)
    assert reply.status == health_pb2.HealthCheckResponse.SERVING


def test_plain_http_is_told_why_and_a_silent_client_holds_up_nothing(secure, https):
    status, reply = secure.http().request("GET", "/v1/channels")
    assert (status, reply["error"]["message"]) == (400, "this port serves TLS: use https://")

    host, port = secure.http_address.split(":")
    with socket.create_connection((host, int(port))):
        assert https.call("GET", "/healthz") == {"status": "ok"}
        secure.stop()


def test_a_worker_that_hangs_up_properly_is_leased_nothing(secure, https, certificate):
    rounds = https.metric("levee_queue_transactions_total")
    leaving = secure.http(tls=certificate.trusting()).connection
    leaving.request("POST", "/v1/jobs/lease", json.dumps({"wait_ms": 300_000}))
    wait_until(lambda: https.metric("levee_queue_transactions_total") > rounds)

    leaving.sock.setblocking(False)
    with pytest.raises(ssl.SSLError):  # It has said goodbye, and gets none in return.
        leaving.sock.unwrap()
    wait_until(lambda: https.metric('levee_request_seconds_count{operation="LeaseJobs"}') == 1)

    Jobs(https).enqueue({})
    assert Jobs(https).counts() == {"ready": 1}


def test_commands_check_the_servers_certificate(secure, https, certificate, tmp_path):
    https.send("c", "hello")
    assert secure.cli("channels", env={"LEVEE_TLS_CA": str(certificate.path)}).stdout == "c\n"

    for flags, hint in [
        ([], "give --tls or --tls-ca"),
        (["--tls"], "a certificate from --tls-ca"),
        (["--tls-ca", Certificate(tmp_path / "other").path], "a certificate from --tls-ca"),
        (["--tls-ca", certificate.path, "--tls-name", "other.internal"], "other.internal"),
        (["--tls-ca", certificate.key], "holds no PEM certificate"),
    ]:
        done = secure.cli("channels", *flags, check=False)
        assert done.returncode == (2 if "PEM" in hint else 1)
        assert hint in done.stderr


def test_bad_certificate_settings_stop_the_start(data, certificate, tmp_path):
    other = Certificate(tmp_path / "other")

    for flags, cause in [
        (["--tls-cert", certificate.path], "must be given together"),
        (["--tls-ca", certificate.path], "for a server with --tls-cert"),
        (["--tls-cert", tmp_path / "none", "--tls-key", other.key], "can't read --tls-cert"),
        (["--tls-cert", other.key, "--tls-key", other.key], "no usable PEM certificate"),
        (["--tls-cert", other.path, "--tls-key", other.path], "holds no PEM key"),
        (["--tls-cert", certificate.path, "--tls-key", other.key], "is not the key of"),
    ]:
        done = levee("serve", "--data", data, *ANY_PORTS, *flags, check=False)
        assert done.returncode == 2
        assert cause in done.stderr


def test_peers_need_an_admin_token(data):
    flags = ["--peers", "127.0.0.1:1", "--tokens", f"read:{TOKENS['read']}"]
    done = levee("serve", "--data", data, *ANY_PORTS, *flags, check=False)
    assert (done.returncode, "--peers needs a token" in done.stderr) == (2, True)


@needs_cql
def test_a_ring_forwards_over_tls_and_keeps_out_a_node_without_its_token(start_server, tmp_path):
    certificate = Certificate(tmp_path / "ring", "DNS:levee.internal")
    tls = [*certificate.flags, "--tls-ca", certificate.path, "--tls-name", "levee.internal"]
    trust = certificate.trusting()
    trust.check_hostname = False

    with temporary_keyspace() as url:

        def start(node_id, tokens):
            return start_server(
                *("--data", tmp_path / str(node_id), "--messages", url, "--node-id", node_id),
                *ANY_PORTS,
                *tls,
                env=ACCESS | tokens,
            )

        first = start(0, WITH_TOKENS)
        start(1, WITH_TOKENS)
        stranger = start(2, {"LEVEE_TOKENS": "admin:" + "x" * 32})

        ring = first.http(tls=trust, headers=bearer("admin")).call("GET", "/v1/ring")
        assert [member["node_id"] for member in ring["members"]] == [0, 1]
        assert "refuses this node" in "".join(stranger.log)

        writer = first.http(tls=trust, headers=bearer("write"))
        sent = [writer.send(f"channel-{number}", "hello") for number in range(20)]
        assert {int(message["id"]) >> 12 & 1023 for message in sent} == {0, 1}
