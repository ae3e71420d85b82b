"""An embedded store that a migration gives up loses its history, and nothing else."""

import os
import shutil

import pytest
from damage_support import contents, manifest, zero
from harness import ANY_PORTS, levee, wait_until
from job_client import Jobs
from migration_support import complete, migrate, status_when

# Random, so that compression leaves it as it is.
SECRET = os.urandom(24).hex()


@pytest.fixture
def new(tmp_path):
    return tmp_path.resolve() / "new"


def holds_secret(folder):
    try:
        return any(SECRET.encode() in each for each in contents(folder).values())
    except FileNotFoundError:
        return True  # A file went while it was read, so look again.


def copy_to(server, folder):
    migrate(server, "start", "--to", f"rocksdb:{folder}", "--wait")


def test_finish_drops_the_history_and_keeps_the_queue_and_the_way_on(server, data, new, tmp_path):
    sent = [server.http().send("c", SECRET)]
    Jobs(server.http()).enqueue({"id": "j"})
    server.restart()
    copy_to(server, new)
    sent.append(server.http().send("c", SECRET))
    assert holds_secret(data)

    complete(server)
    wait_until(lambda: not holds_secret(data))
    server.cli("backup", tmp_path / "backups")
    assert not holds_secret(tmp_path / "backups" / "data")

    server.kill()
    levee("check", "--data", data)
    server.start()
    assert server.http().history("c") == sent
    assert Jobs(server.http()).get("j")["state"] == "ready"

    copy_to(server, data)
    complete(server)
    wait_until(lambda: not holds_secret(new))
    server.restart()
    assert server.http().history("c") == sent


def test_abort_drops_the_copy(server, new):
    sent = server.http().send("c", SECRET)
    copy_to(server, new)
    assert holds_secret(new)

    migrate(server, "abort")
    assert not holds_secret(new)
    assert server.http().history("c") == [sent]


@pytest.fixture
def undropped(server, data, new):
    """A finished migration whose old store is whole, as a crash or an older Levee leaves it."""
    server.http().send("c", SECRET)
    copy_to(server, new)
    migrate(server, "verify", "--wait")
    migrate(server, "cutover")
    server.stop()
    whole = shutil.copytree(data, data.with_name("whole"))

    server.start()
    migrate(server, "finish")
    server.stop()
    shutil.rmtree(data)
    whole.rename(data)
    assert holds_secret(data)


@pytest.mark.usefixtures("undropped")
@pytest.mark.parametrize("serves_old_folder", [True, False])
def test_a_start_drops_what_was_left(start_server, data, new, serves_old_folder):
    server = start_server("--data", data if serves_old_folder else new, *ANY_PORTS)
    wait_until(lambda: any("dropped the history" in line for line in server.log))

    assert not holds_secret(data)
    assert [each["content"] for each in server.http().history("c")] == [SECRET]


@pytest.mark.usefixtures("undropped")
def test_an_old_store_that_cant_be_opened_is_named(start_server, data, new):
    zero(manifest(data))
    server = start_server("--data", new, *ANY_PORTS)
    assert "can't be dropped yet" in status_when(server, lambda each: "problem" in each)["problem"]


@pytest.mark.usefixtures("undropped")
def test_another_store_in_the_old_ones_place_is_left_alone(start_server, data, new, tmp_path):
    shutil.rmtree(data)
    levee("send", "c", "somebody else's", "--data", data)
    before = contents(data)

    server = start_server("--data", new, *ANY_PORTS)
    copy_to(server, tmp_path / "third")
    complete(server)
    assert contents(data) == before
