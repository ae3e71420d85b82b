"""PostgreSQL: a fresh cluster on loopback, tuned, with every commit synced."""

import io
import os
import shutil
import struct
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.peers.server import Server, free_port
from bench.run import SERVER_CORES, pinned

SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "shared_buffers": "2GB",
    "max_wal_size": "16GB",
    "checkpoint_timeout": "30min",
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "maintenance_work_mem": "1GB",
    "max_connections": "200",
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


@dataclass(frozen=True)
class Postgres(Server):
    @property
    def url(self) -> str:
        return f"postgresql://bench@127.0.0.1:{self.port}/postgres"

    def sql(self, statements: str) -> str:
        """Runs them as one transaction."""
        options = ["--no-psqlrc", "-qAt", "-c", statements]
        return subprocess.check_output([program("psql"), *options, self.url], text=True)

    def move_to(self, cores: Sequence[int]) -> None:
        """Later connections run on these cores too."""
        postmaster = psutil.Process(self.pid)
        for process in (postmaster, *postmaster.children()):
            process.cpu_affinity(list(cores))


@contextmanager
def serve(folder: Path, cores: Sequence[int] = SERVER_CORES) -> Iterator[Postgres]:
    data = folder / "postgres"
    data.mkdir()

    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    if user:
        folder.chmod(0o711)
        shutil.chown(data, user)

    def control(name: str, *arguments: object) -> None:
        command = pinned(cores, program(name), "--pgdata", data, *arguments)
        subprocess.run(command, user=user, cwd=data, stdout=subprocess.DEVNULL, check=True)

    port = free_port()
    control("initdb", "--username=bench", "--auth=trust", "--encoding=UTF8", "--locale=C")
    with (data / "postgresql.conf").open("a") as conf:
        conf.writelines(
            f"{key} = '{value}'\n" for key, value in (SETTINGS | {"port": port}).items()
        )

    control("pg_ctl", "start", "--log", data / "log")
    try:
        yield Postgres(int((data / "postmaster.pid").read_text().split()[0]), port)
    finally:
        control("pg_ctl", "stop", "--mode=immediate")


def message(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack("!i", len(body) + 4) + body


def prepare(statement: str, **settings: str) -> list[bytes]:
    """What a connection says first: it logs in with its settings, and prepares one statement."""
    parameters = {"user": "bench", "database": "postgres"} | settings
    pairs = "".join(f"{name}\0{value}\0" for name, value in parameters.items())
    log_in = message(b"", struct.pack("!hh", 3, 0) + pairs.encode() + b"\0")
    parse = message(b"P", b"s\0" + statement.encode() + b"\0\0\0")
    return [log_in, parse + message(b"S", b"")]


def execute(*values: object) -> bytes:
    """Runs the prepared statement, and asks for its rows in binary, which costs the least."""
    texts = [str(value).encode() for value in values]
    bind = b"\0s\0" + struct.pack("!hh", 0, len(texts))
    bind += b"".join(struct.pack("!i", len(text)) + text for text in texts)
    bind += struct.pack("!hh", 1, 1)
    return message(b"B", bind) + message(b"E", bytes(5)) + message(b"S", b"")


def decode_rows(reply: bytes) -> list[list[bytes]]:
    """A null is empty."""
    rest = io.BytesIO(reply)

    def number(size: int) -> int:
        return int.from_bytes(rest.read(size), signed=True)

    rows = []
    while kind := rest.read(1):
        length = number(4)
        if kind == b"D":
            rows.append([rest.read(max(0, number(4))) for _ in range(number(2))])
        else:
            rest.read(length - 4)
    return rows
