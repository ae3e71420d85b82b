"""One replica on a cluster that syncs its commit log only now and then."""

import pytest
from cql_support import needs_cql
from harness import ANY_PORTS, levee

from scripts.cassandra.cluster import SHORT_LIVED, temporary_cluster

pytestmark = [needs_cql, pytest.mark.timeout(400)]


def test_it_is_refused_unless_the_url_accepts_it(start_server, data):
    periodic = {"commitlog_sync": "periodic", "commitlog_sync_period": "10s"}
    with temporary_cluster(java_options=SHORT_LIVED, **periodic) as cluster:
        url = f"cql://{cluster.addresses}/chat"

        def refusal(url):
            done = levee("serve", "--data", data, *ANY_PORTS, "--messages", url, check=False)
            assert done.returncode == 1
            return done.stderr

        assert "commitlog_sync: batch" in refusal(url)

        server = start_server("--data", data, *ANY_PORTS)
        migrating = levee(
            "migrate", "start", "--to", url, "--server", server.grpc_address, check=False
        )
        assert "commitlog_sync=periodic" in migrating.stderr
        server.stop()

        server = start_server(
            "--data", data, *ANY_PORTS, "--messages", url + "?commitlog_sync=periodic"
        )
        server.http().send("c", "at risk")
        server.stop()

        assert "one power cut could lose" in refusal(url + "?replication=1")
