"""What the tests on OpenSearch share."""

import os
import secrets
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

SERVER = os.environ.get("LEVEE_TEST_SEARCH", "")
DATA = os.environ.get("LEVEE_TEST_SEARCH_DATA", "")

NO_SERVER = "LEVEE_TEST_SEARCH names no OpenSearch; ./x test starts one"
needs_opensearch = pytest.mark.skipif(not SERVER, reason=NO_SERVER)

without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def search_url():
    """A URL for --search, of an index that doesn't exist yet. Skips the test without a server."""
    if not SERVER:
        pytest.skip(NO_SERVER)
    return f"{SERVER}/levee-test-{secrets.token_hex(4)}"


def delete_index(url):
    """Does nothing if there is none."""
    request = urllib.request.Request(f"{url}?ignore_unavailable=true", method="DELETE")
    without_proxy.open(request).close()


def files_hold(url, term):
    """Whether any file of the index holds the term. Skips the test if the files are elsewhere.

    Lucene stores a term without the start that it shares with the one before it, and compresses
    what repeats. So give a random term whose first letter starts no other term.
    """
    if not DATA:
        pytest.skip("LEVEE_TEST_SEARCH_DATA names no folder; ./x test sets it")

    server, _, name = url.rpartition("/")
    with without_proxy.open(f"{server}/_cat/indices/{name}?h=uuid") as reply:
        uuid = reply.read().decode().strip()

    folder = Path(DATA, "nodes", "0", "indices", uuid)
    while True:
        with suppress(FileNotFoundError):  # A merge has replaced a file, so look again.
            files = [path for path in folder.rglob("*") if not path.is_dir()]
            return any(term.encode() in file.read_bytes() for file in files)
