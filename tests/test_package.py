"""Builds the .deb, unpacks it outside the checkout, and uses what it holds."""

import filecmp
import gzip
import json
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import harness
import pytest
from harness import ANY_PORTS, BUILD, IS_SANITIZED, Server

UNIT = "usr/lib/systemd/system/levee.service"

pytestmark = [
    pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="this isn't Debian"),
    pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer's build isn't packaged"),
]


def run(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The package's files, with its control files under DEBIAN/."""
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)

    [package] = folder.glob("levee_*.deb")
    run("dpkg-deb", "--raw-extract", package, folder / "root")
    return folder / "root"


def test_it_holds_the_tested_binary_and_names_what_that_needs(unpacked: Path) -> None:
    assert filecmp.cmp(unpacked / "usr/bin/levee", BUILD / "levee", shallow=False)

    [depends] = re.findall(r"^Depends: .*", (unpacked / "DEBIAN/control").read_text(), re.MULTILINE)
    for needed in ("gzip", "tzdata", "libprotobuf", "libgrpc++", "libicu"):
        assert needed in depends


def test_the_units_command_imports_a_history_and_runs_a_job(
    unpacked: Path,
    start_server: Callable[..., Server],
    tmp_path: Path,
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    [command] = re.findall(r"^ExecStart=(.*)", (unpacked / UNIT).read_text(), re.MULTILINE)
    program, serve, *arguments = [
        f"{unpacked}{word}" if word.startswith("/") else word for word in shlex.split(command)
    ]
    assert serve == "serve"

    monkeypatch.setattr(harness, "BINARY", program)
    monkeypatch.chdir(tmp_path)
    server = start_server(*arguments, "--data", "data", *ANY_PORTS)

    message = {"author_id": "u1", "content": "hello", "timestamp": "2024-01-01T00:00:00Z"}
    Path("history.jsonl.gz").write_bytes(gzip.compress(json.dumps(message).encode()))
    server.cli("import", "history.jsonl.gz", "--channel", "general")
    assert server.http().history("general")[0]["content"] == "hello"

    server.cli("enqueue", "--function", "resize", "--payload", '{"width":640}')
    server.cli("work", "--function", "resize", "--until-empty", "--", "tee", "payload")
    assert json.loads(Path("payload").read_text()) == {"width": 640}


def test_systemd_accepts_the_unit_and_rates_it_as_hardened(unpacked: Path, tmp_path: Path) -> None:
    unit = tmp_path / "levee.service"
    unit.write_text((unpacked / UNIT).read_text().replace("=/usr/bin/", f"={unpacked}/usr/bin/"))

    assert "levee" not in run("systemd-analyze", "verify", "--man=no", unit)
    run("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)


def test_the_proto_files_compile_by_themselves(unpacked: Path, tmp_path: Path) -> None:
    include = unpacked / "usr/include"
    run("protoc", "-I", include, "--python_out", tmp_path, *include.rglob("*.proto"))

    assert (tmp_path / "levee/v1/messages_pb2.py").exists()


def test_bash_finds_its_completion(unpacked: Path) -> None:
    script = unpacked / "usr/share/bash-completion/completions/levee"

    assert "_levee" in run("bash", "-c", 'source "$0" && complete -p levee', script)


def test_an_upgrade_keeps_an_edited_configuration(unpacked: Path) -> None:
    listed = (unpacked / "DEBIAN/conffiles").read_text().split()

    assert listed == [f"/{file.relative_to(unpacked)}" for file in unpacked.glob("etc/*/*")]
