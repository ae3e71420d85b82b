"""Runs the Node.js program in node/ against a server, and watches what the server spends."""

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import process
from bench.levee import Levee
from bench.run import CLIENT_CORES, pinned

SCRIPT = Path(__file__).with_name("node") / "main.js"
NODE_PACKAGES = ["bullmq@6.9.0", "ioredis@6.2.0", "pg-boss@10.4.2", "graphile-worker@0.17.3"]


def install_peers() -> Path:
    """Outside the checkout, and only once. Returns the folder of their modules."""
    folder = Path(os.environ["LEVEE_CACHE"], "-".join(NODE_PACKAGES))
    if not (folder / "package-lock.json").exists():
        options = ["--prefix", str(folder), "--silent", "--no-audit", "--ignore-scripts"]
        subprocess.run(["npm", "install", *options, *NODE_PACKAGES], check=True)
    return folder / "node_modules"


@dataclass(frozen=True)
class Driver:
    library: str  # A file in node/.
    pid: int
    ports: Sequence[int]  # Of servers of one queue, which take the requests in turn.

    @staticmethod
    def of(*servers: Levee) -> "Driver":
        return Driver("levee", servers[0].pid, [each.http_port for each in servers])

    def run(self, scenario: str, **options: int) -> dict[str, float]:
        """The scenario's findings, and the `cpu_seconds` that the server spent on it."""
        environment = dict(os.environ)
        if not self.library.startswith("levee"):
            environment["NODE_PATH"] = str(install_peers())

        arguments = [self.library, ",".join(map(str, self.ports)), scenario, json.dumps(options)]
        command = pinned(CLIENT_CORES, "node", SCRIPT, *arguments)

        before = process.cpu_seconds(self.pid)
        findings: dict[str, float] = json.loads(subprocess.check_output(command, env=environment))
        return findings | {"cpu_seconds": process.cpu_seconds(self.pid) - before}
