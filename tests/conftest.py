from collections import Counter
from pathlib import Path

import pytest
from browser import Browser
from cql_support import ACCESS, CLUSTER, temporary_keyspace
from harness import ANY_PORTS, Server
from import_support import Store
from job_client import Jobs
from opensearch_support import delete_index, search_url
from stock_grpc import StockClient

# Each has one long test, which starts a cluster of its own.
FIRST_FILES = {"test_cql_failover.py", "test_cql_durability.py"}


def pytest_collection_modifyitems(items):
    """Long files go first, so that none runs alone at the end. Most are long by their count."""
    counts = Counter(item.path for item in items)
    items.sort(key=lambda item: (item.path.name not in FIRST_FILES, -counts[item.path]))


@pytest.fixture
def start_server():
    """Starts servers with exactly the arguments given. Each must still be sound at the end."""
    servers = []

    def start(*arguments, **options):
        servers.append(Server(*arguments, **options))
        return servers[-1]

    yield start

    try:
        for server in servers:
            if server.process.returncode is None:
                server.stop()
    finally:
        for server in servers:
            server.kill()


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def server(start_server, data):
    return start_server("--data", data, *ANY_PORTS)


@pytest.fixture
def http(server):
    return server.http()


@pytest.fixture
def rpc(server):
    client = StockClient(server.grpc_address)
    yield client
    client.channel.close()


@pytest.fixture
def jobs(http):
    return Jobs(http)


@pytest.fixture
def store(data: Path) -> Store:
    return Store(data)


@pytest.fixture
def url():
    """That of a new keyspace."""
    if not CLUSTER:
        pytest.skip("LEVEE_TEST_CQL names no cluster; ./x test starts one")
    with temporary_keyspace() as url:
        yield url


@pytest.fixture
def index_url():
    """That of a new index in OpenSearch. Ask for it before a server, which then stops first."""
    url = search_url()
    yield url
    delete_index(url)


@pytest.fixture
def start_node(url, start_server, tmp_path):
    """A node has its own folder and ports, and no flag about the ring unless it is given one."""

    def start(name, *arguments, messages=url, grpc="127.0.0.1:0", env=None):
        own = ["--data", tmp_path / str(name), "--http", "127.0.0.1:0", "--grpc", grpc]
        store = ["--messages", messages] if messages else []
        return start_server(*own, *store, *arguments, env=ACCESS | (env or {}))

    return start


@pytest.fixture(scope="module")
def chromium():
    started = Browser()
    yield started
    started.driver.quit()


@pytest.fixture
def browser(chromium):
    yield chromium
    chromium.driver.get("about:blank")
    assert chromium.script_errors() == []
