"""What Levee writes is closed to other users, whatever the umask."""

import os
import stat

import pytest
from harness import ANY_PORTS, levee
from migration_support import migrate


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def open_to_others(*roots):
    paths = [path for root in roots for path in [root, *root.rglob("*")]]
    return [path for path in paths if mode(path) & 0o077]


def open_up(root):
    for path in [root, *root.rglob("*")]:
        path.chmod(0o755 if path.is_dir() else 0o644)


def use_everything(start_server, root):
    """Gives the folders that it has written to."""
    tier = f"--queue=big=rocksdb:{root}/tier"
    server = start_server("--data", root / "data", tier, *ANY_PORTS)
    server.http().send("c", "a secret")
    server.http().call("GET", "/v1/search", q="secret", channel="c")
    migrate(server, "start", "--to", f"rocksdb:{root}/new", "--wait")
    server.cli("backup", root / "backups")
    server.stop()
    return [root / name for name in ["data", "tier", "new", "backups"]]


def test_stores_backups_restores_and_exports_are_private(start_server, tmp_path):
    written = use_everything(start_server, tmp_path)

    (tmp_path / "restored").mkdir()
    levee("restore", tmp_path / "backups", "--data", tmp_path / "restored")
    levee("export", "--data", tmp_path / "data", "--output", tmp_path / "export.jsonl")
    assert open_to_others(*written, tmp_path / "restored", tmp_path / "export.jsonl") == []


def test_folders_that_were_open_to_everyone_are_closed_when_next_used(start_server, tmp_path):
    written = use_everything(start_server, tmp_path)
    for folder in written:
        open_up(folder)

    use_everything(start_server, tmp_path)
    assert open_to_others(*written) == []


def test_a_folder_that_holds_other_things_keeps_its_mode(data):
    levee("send", "c", "a secret", "--data", data)
    (data / "notes.txt").write_text("not Levee's")
    open_up(data)

    levee("send", "c", "another", "--data", data)
    assert open_to_others(data) == [data, data / "notes.txt"]


def test_a_umask_that_lets_only_a_group_in_is_kept(data):
    os.umask(0o027)
    levee("send", "c", "a secret", "--data", data)
    assert (mode(data), mode(data / "rocksdb"), mode(data / "FORMAT")) == (0o750, 0o750, 0o640)


def test_a_workers_command_has_the_users_umask(server, tmp_path):
    server.cli("enqueue", "--function", "f")
    server.cli("work", "--function", "f", "--until-empty", "--", "touch", tmp_path / "made")
    assert mode(tmp_path / "made") == 0o644
