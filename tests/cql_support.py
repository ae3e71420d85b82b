"""What the tests on ScyllaDB or Cassandra share."""

import os
import secrets
from contextlib import contextmanager

import pytest

from scripts.cassandra.client import cql_session

CLUSTER = os.environ.get("LEVEE_TEST_CQL", "")
ACCESS = {name: value for name, value in os.environ.items() if name.startswith("LEVEE_CQL_")}

needs_cql = pytest.mark.skipif(
    not CLUSTER, reason="LEVEE_TEST_CQL names no cluster; ./x test starts one"
)


def shared_session():
    user = ACCESS.get("LEVEE_CQL_USER", "")
    return cql_session(CLUSTER, user, ACCESS.get("LEVEE_CQL_PASSWORD", ""))


@contextmanager
def temporary_keyspace():
    """Gives the URL of a keyspace that doesn't exist yet, and drops it at the end."""
    name = f"levee_test_{secrets.token_hex(4)}"
    try:
        yield f"cql://{CLUSTER}/{name}"
    finally:
        with shared_session() as session:
            session.execute(f"DROP KEYSPACE IF EXISTS {name}")
