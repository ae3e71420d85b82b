"""A FoundationDB cluster on loopback for tests, and the command behind `./x with-fdb`."""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scripts.ports import free_ports

WAIT_SECONDS = 120
STATUS_POLL_SECONDS = 0.5
SMALLEST_REDUNDANT_CLUSTER = 3
TOLERATED_FAILURES = "max_zone_failures_without_losing_availability"
NOT_INSTALLED = "fdbserver and fdbcli are not on PATH"

# With these the server runs on a file system without direct I/O, and on a disk that is nearly full.
KNOBS = ["--knob-disable-posix-kernel-aio=1", "--knob-min-available-space-ratio=0"]


class ServerError(Exception):
    pass


def is_installed() -> bool:
    return all(shutil.which(program) for program in ("fdbserver", "fdbcli"))


class Process:
    """One fdbserver. It keeps its port and its data through a restart."""

    def __init__(self, folder: Path, cluster_file: Path, port: int) -> None:
        folder.mkdir()
        self.address = f"127.0.0.1:{port}"
        self.running: subprocess.Popen[bytes] | None = None
        self.command = [
            "fdbserver",
            f"--cluster-file={cluster_file}",
            f"--public-address={self.address}",
            f"--machine-id={folder.name}",  # Copies of the data must be on different machines.
            f"--datadir={folder / 'data'}",
            f"--logdir={folder}",
            *KNOBS,
        ]

    def start(self) -> None:
        """Does nothing if it is running."""
        if self.running is None:
            self.running = subprocess.Popen(self.command, stdout=subprocess.DEVNULL)

    def kill(self) -> None:
        if self.running is not None:
            self.running.kill()
            self.running.wait()
            self.running = None


class Cluster:
    """Every process is a coordinator. Three or more keep two copies, so that one may be lost."""

    def __init__(self, folder: Path, size: int) -> None:
        self.cluster_file = folder / "fdb.cluster"
        self.processes = [
            Process(folder / f"process-{number}", self.cluster_file, port)
            for number, port in enumerate(free_ports(size))
        ]
        coordinators = ",".join(process.address for process in self.processes)
        self.cluster_file.write_text(f"levee:test@{coordinators}\n")

        self.is_redundant = size >= SMALLEST_REDUNDANT_CLUSTER
        self.is_configured = False

    @property
    def pids(self) -> list[int]:
        return [process.running.pid for process in self.processes if process.running]

    def start(self) -> None:
        """Starts the processes that aren't running, and returns once the database serves."""
        for process in self.processes:
            process.start()

        if not self.is_configured:
            self.cli(f"configure new {'double' if self.is_redundant else 'single'} memory")
            self.is_configured = True
        self.cli("getversion")

        if self.is_redundant:
            self.wait_until_fault_tolerant()

    def kill(self) -> None:
        for process in self.processes:
            process.kill()

    def process_with_role(self, role: str) -> Process:
        """Takes a role as `status json` names it, such as "log"."""
        for listed in self.status().get("processes", {}).values():
            if any(each["role"] == role for each in listed["roles"]):
                return next(each for each in self.processes if each.address == listed["address"])
        raise ServerError(f"no process has the role {role}")

    def wait_until_fault_tolerant(self) -> None:
        deadline = time.monotonic() + WAIT_SECONDS
        while self.status().get("fault_tolerance", {}).get(TOLERATED_FAILURES, 0) < 1:
            if time.monotonic() > deadline:
                raise ServerError(f"the cluster can't lose a process:\n{self.cli('status')}")
            time.sleep(STATUS_POLL_SECONDS)

    def status(self) -> Any:
        return json.loads(self.cli("status json")).get("cluster", {})

    def cli(self, command: str) -> str:
        """Runs a command in fdbcli, which waits for the database."""
        arguments = ["-C", str(self.cluster_file), f"--timeout={WAIT_SECONDS}", "--exec", command]
        done = subprocess.run(["fdbcli", *arguments], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise ServerError(f"fdbcli failed at '{command}':\n{done.stdout}{done.stderr}")
        return done.stdout


@contextmanager
def temporary_cluster(size: int = 1) -> Iterator[Cluster]:
    """Runs a cluster on free ports, and leaves nothing of it behind."""
    with tempfile.TemporaryDirectory(prefix="levee-fdb-") as folder:
        cluster = Cluster(Path(folder), size)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.kill()


def run_beside(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./x with-fdb")
    parser.add_argument(
        "--processes", type=int, choices=(1, 3, 5), default=1, help="3 or 5 keep two copies"
    )
    parser.add_argument("command", nargs=argparse.REMAINDER)
    given = parser.parse_args(arguments)

    if not given.command:
        raise ServerError("give a command to run, as in: ./x with-fdb ./x unit")
    if not is_installed():
        raise ServerError(NOT_INSTALLED)

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the cluster stops too.
    with temporary_cluster(given.processes) as cluster:
        variables = {"LEVEE_TEST_FDB": str(cluster.cluster_file)}
        return subprocess.call(given.command, env=os.environ | variables)


if __name__ == "__main__":
    try:
        sys.exit(run_beside(sys.argv[1:]))
    except (ServerError, OSError) as error:
        sys.exit(f"with-fdb: {error}")
