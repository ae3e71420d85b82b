"""A plain CQL client, for looking at a cluster past Levee."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cassandra.auth import PlainTextAuthProvider  # type: ignore[import-untyped]
from cassandra.cluster import Cluster  # type: ignore[import-untyped]
from cassandra.policies import RoundRobinPolicy  # type: ignore[import-untyped]

DEFAULT_PORT = "9042"
TIMEOUT_SECONDS = 60


@contextmanager
def cql_session(
    addresses: str, user: str = "", password: str = "", **options: object
) -> Iterator[Any]:
    """Connects through the first of HOST[:PORT],... `options` go to the driver's Cluster."""
    host, _, port = addresses.split(",")[0].partition(":")
    credentials = PlainTextAuthProvider(user, password) if user else None

    with Cluster(
        [host],
        int(port or DEFAULT_PORT),
        auth_provider=credentials,
        protocol_version=4,
        load_balancing_policy=RoundRobinPolicy(),
        connect_timeout=TIMEOUT_SECONDS,
        control_connection_timeout=TIMEOUT_SECONDS,
        **options,
    ) as cluster:
        session = cluster.connect()
        session.default_timeout = TIMEOUT_SECONDS
        yield session
