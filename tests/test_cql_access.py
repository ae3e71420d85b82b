"""Passwords, TLS and outages, on a Cassandra node that these tests have to themselves."""

import signal
import ssl
import subprocess

import pytest
from cassandra.cluster import NoHostAvailable
from cql_support import needs_cql
from harness import ANY_PORTS, channel_path, levee, wait_until
from job_client import Jobs

from scripts.cassandra.client import cql_session
from scripts.cassandra.cluster import SHORT_LIVED, temporary_cluster

pytestmark = [needs_cql, pytest.mark.timeout(400)]

SUPERUSER = "cassandra"  # Its password is its name.
PASSWORD = "it's a sécret"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Self-signed certificates, NAME.crt with NAME.key, and both in NAME.pem."""
    folder = tmp_path_factory.mktemp("keys")
    for name in ["node", "client", "stranger"]:
        subprocess.run(
            f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name} "
            f"-addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.crt".split(),
            cwd=folder,
            check=True,
            capture_output=True,
        )
        both = (folder / f"{name}.key").read_text() + (folder / f"{name}.crt").read_text()
        (folder / f"{name}.pem").write_text(both)
    return folder


@pytest.fixture(scope="module")
def cluster(keys):
    with temporary_cluster(
        java_options=SHORT_LIVED,
        authenticator="PasswordAuthenticator",
        authorizer="CassandraAuthorizer",
        client_encryption_options={
            "enabled": True,
            "optional": False,
            "require_client_auth": True,
            "ssl_context_factory": {
                "class_name": "org.apache.cassandra.security.PEMBasedSslContextFactory"
            },
            "keystore": str(keys / "node.pem"),
            "truststore": str(keys / "client.crt"),
        },
    ) as cluster:
        wait_until(lambda: administer(cluster, keys))
        yield cluster


def administer(cluster, keys, *statements):
    """Says whether the superuser could log in, which it can't in a new node's first moments."""
    context = ssl.create_default_context(cafile=keys / "node.crt")
    context.load_cert_chain(keys / "client.pem")
    try:
        with cql_session(cluster.addresses, SUPERUSER, SUPERUSER, ssl_context=context) as session:
            for statement in statements:
                session.execute(statement)
    except NoHostAvailable:
        return False
    return True


@pytest.fixture
def settings(cluster, keys):
    return {
        "LEVEE_MESSAGES": f"cql://{cluster.addresses}/chat",
        "LEVEE_CQL_DATACENTER": "datacenter1",
        "LEVEE_CQL_USER": SUPERUSER,
        "LEVEE_CQL_PASSWORD": SUPERUSER,
        "LEVEE_CQL_TLS_CA": str(keys / "node.crt"),
        "LEVEE_CQL_TLS_CERT": str(keys / "client.crt"),
        "LEVEE_CQL_TLS_KEY": str(keys / "client.key"),
    }


def test_a_role_that_can_only_read_and_write_serves_over_tls(
    start_server, data, cluster, keys, settings
):
    start_server("--data", data, *ANY_PORTS, env=settings).stop()
    assert administer(
        cluster,
        keys,
        f"CREATE ROLE service WITH LOGIN = true AND PASSWORD = $${PASSWORD}$$",
        "GRANT SELECT ON KEYSPACE chat TO service",
        "GRANT MODIFY ON KEYSPACE chat TO service",
    )

    role = {"LEVEE_CQL_USER": "service", "LEVEE_CQL_PASSWORD": PASSWORD}
    server = start_server("--data", data, *ANY_PORTS, env=settings | role)
    sent = server.http().send("tls", "hello")

    assert server.http().history("tls") == [sent]
    assert PASSWORD not in "".join(server.log)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"LEVEE_CQL_PASSWORD": PASSWORD}, "password are incorrect"),
        ({"LEVEE_CQL_USER": "", "LEVEE_CQL_PASSWORD": ""}, "Authentication is required"),
        ({"LEVEE_CQL_TLS_CA": "{keys}/stranger.crt"}, "certificate verify failed"),
        ({"LEVEE_CQL_TLS_CA": "", "LEVEE_CQL_TLS": "true"}, "certificate verify failed"),
        ({"LEVEE_CQL_TLS_CA": "{keys}/missing.crt"}, "missing.crt"),
        ({"LEVEE_CQL_TLS_KEY": "{keys}/stranger.key"}, "stranger.key"),
        ({"LEVEE_CQL_DATACENTER": "atlantis"}, "datacenter1"),
    ],
)
def test_a_wrong_setting_stops_the_start_with_its_cause(data, keys, settings, change, cause):
    change = {name: value.format(keys=keys) for name, value in change.items()}
    done = levee("serve", "--data", data, *ANY_PORTS, env=settings | change, check=False)

    assert done.returncode in (1, 2)
    assert cause in done.stderr
    assert PASSWORD not in done.stderr


def test_an_outage_is_unavailable_and_ends_by_itself(start_server, data, cluster, settings):
    def refusal(http, method, body=None):
        status, reply = http.request(method, channel_path("outage"), body)
        return status != 200 and (status, reply["error"]["code"])

    holder = start_server("--data", data / "holder", *ANY_PORTS, env=settings)
    Jobs(holder.http()).enqueue({})
    wait_until((data / "holder/RING_QUEUE").exists)
    holder.stop()

    running = start_server("--data", data / "running", *ANY_PORTS, env=settings).http()
    before = running.send("outage", "before")

    cluster.stop(signal.SIGKILL)
    started_during = start_server("--data", data / "late", *ANY_PORTS, env=settings).http()
    for http in [running, started_during]:
        assert refusal(http, "GET") == (503, "unavailable")
        assert refusal(http, "POST", {"author_id": "u1", "content": "lost"}) == (503, "unavailable")

    holder.start()
    assert len(Jobs(holder.http()).lease()) == 1, "the queue's holder needs no keyspace for it"

    cluster.start()
    wait_until(lambda: not refusal(running, "GET") and not refusal(started_during, "GET"))
    after = started_during.send("outage", "after")
    assert running.history("outage") == [before, after]
