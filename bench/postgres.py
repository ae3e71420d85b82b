"""Runs PostgreSQL for a benchmark: a fresh cluster on loopback, tuned, with every commit synced."""

import os
import re
import shutil
import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.run import CLIENT_CORES, SERVER_CORES, expect, pinned

SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "shared_buffers": "2GB",
    "max_wal_size": "16GB",
    "checkpoint_timeout": "30min",
    "wal_buffers": "64MB",
    "random_page_cost": "1.1",
    "jit": "off",
    "fsync": "on",
    "synchronous_commit": "on",
}


def program(name: str) -> Path:
    """Debian keeps the server's programs off PATH, in a folder for each version."""
    return max(
        Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: int(path.parts[-3])
    )


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@dataclass(frozen=True)
class Postgres:
    url: str
    folder: Path

    def psql(self, *options: str) -> list[str]:
        return [
            str(program("psql")),
            "--no-psqlrc",
            "-qAt",
            "-v",
            "ON_ERROR_STOP=1",
            *options,
            self.url,
        ]

    @contextmanager
    def session(self) -> Iterator[Callable[[str], object]]:
        """Gives a function that runs a statement on one open connection, and drops its result."""
        with subprocess.Popen(
            self.psql(), bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
        ) as psql:
            statements = psql.stdin
            assert statements is not None
            yield lambda statement: statements.write(statement.encode())
        expect(psql.returncode == 0, "a statement failed")

    def sql(self, statement: str, given: bytes = b"") -> str:
        command = self.psql("-c", statement)
        return subprocess.run(
            command, input=given, stdout=subprocess.PIPE, check=True
        ).stdout.decode()

    def transactions_a_second(self, script: str, connections: int, seconds: int) -> float:
        """Runs a pgbench script with prepared statements."""
        file = self.folder / "script.sql"
        file.write_text(script)
        options = ["--no-vacuum", "--protocol=prepared", f"--jobs={len(CLIENT_CORES)}"]
        options += [f"--client={connections}", f"--time={seconds}", f"--file={file}"]

        command = pinned(CLIENT_CORES, program("pgbench"), *options, self.url)
        report = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        expect("failed transactions: 0 " in report, report)
        return float(re.findall(r"tps = ([\d.]+)", report)[0])


@contextmanager
def serve(folder: Path) -> Iterator[Postgres]:
    data = folder / "postgres"
    data.mkdir()

    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    if user:
        folder.chmod(0o711)
        shutil.chown(data, user)

    def control(name: str, *arguments: object) -> None:
        command = pinned(SERVER_CORES, program(name), "--pgdata", data, *arguments)
        subprocess.run(command, user=user, cwd=data, stdout=subprocess.DEVNULL, check=True)

    port = free_port()
    control("initdb", "--username=bench", "--auth=trust", "--encoding=UTF8", "--locale=C")
    with (data / "postgresql.conf").open("a") as conf:
        conf.writelines(
            f"{key} = '{value}'\n" for key, value in (SETTINGS | {"port": port}).items()
        )

    control("pg_ctl", "start", "--log", data / "log")
    try:
        yield Postgres(f"postgresql://bench@127.0.0.1:{port}/postgres", folder)
    finally:
        control("pg_ctl", "stop", "--mode=immediate")
