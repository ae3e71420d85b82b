"""What the tests of upgrades share with releases/write.py, which writes their fixtures."""

import fcntl
import gzip
import json
import shutil
from contextlib import contextmanager
from pathlib import Path

from harness import ANY_PORTS, ROOT
from shard_support import settled

RELEASES = ROOT / "tests/releases"

# The folders' own records name each other by these paths.
HOME = Path("/tmp/levee-release")
SERVE = ["--data", HOME / "data", "--queue", f"gold=rocksdb:{HOME / 'gold'}", *ANY_PORTS]

SETTINGS = [
    "/v1/functions/sync",
    "/v1/accounts/acme/environments/staging",
    "/v1/accounts/acme/functions/sync?environment=default",
]


@contextmanager
def empty_home():
    """Waits while another run of the tests is using the folder."""
    with HOME.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(HOME, ignore_errors=True)
        HOME.mkdir()
        try:
            yield
        finally:
            shutil.rmtree(HOME)


def read_json(file):
    return json.loads(gzip.decompress(file.read_bytes()))


def history_of(server):
    return sorted(server.cli("export").stdout.splitlines())


def queue_of(server):
    """All that clients can see of the queue, once its move has ended."""
    http = server.http()
    settled(server, "mover")
    accounts = http.call("GET", "/v1/accounts")["accounts"]

    return {
        "accounts": accounts,
        "jobs": [http.call("GET", f"/v1/accounts/{each['id']}/jobs") for each in accounts],
        "completed": http.call("GET", "/v1/accounts/acme/jobs/completed"),
        "settings": [http.call("GET", path) for path in SETTINGS],
    }
