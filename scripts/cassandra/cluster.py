"""Nodes on 127.0.0.1 to 127.0.0.N. They outlive the process that starts them, until stopped."""

import json
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from scripts.cassandra.java import jars, java, nodetool_command
from scripts.jvm import Daemon, ServerError, wait_until
from scripts.ports import free_ports

TOKENS = 2**64
FIRST_TOKEN = 1 - 2**63

# For a node that serves one test: the optimising compiler would cost it more than it saves.
SHORT_LIVED = ("-XX:TieredStopAtLevel=1",)


@dataclass(frozen=True)
class Ports:
    cql: int
    gossip: int
    jmx: list[int]  # One for each node, because JMX listens on 127.0.0.1 alone.

    @staticmethod
    def standard(nodes: int) -> "Ports":
        return Ports(cql=9042, gossip=7000, jmx=[7199 + index for index in range(nodes)])

    @staticmethod
    def free(nodes: int) -> "Ports":
        cql, gossip, *jmx = free_ports(nodes + 2)
        return Ports(cql, gossip, jmx)


@dataclass(frozen=True)
class Node(Daemon):
    host: str
    cql_port: int
    jmx_port: int

    def launch(self, configuration: Mapping[str, object], java_options: Sequence[str]) -> None:
        if self.port_is_open():
            raise ServerError(f"something else listens on {self.host}:{self.cql_port}")

        self.folder.mkdir(parents=True, exist_ok=True)
        configuration_file = self.folder / "cassandra.yaml"
        configuration_file.write_text(json.dumps(configuration, indent=2))

        command = java(
            "org.apache.cassandra.service.CassandraDaemon",
            f"-javaagent:{next(jars().glob('jamm-*.jar'))}",
            "-Xms1g",
            "-Xmx1g",
            "-Dcassandra-foreground=yes",
            f"-Dcassandra.config={configuration_file.as_uri()}",
            f"-Dcassandra.storagedir={self.folder}",
            f"-Dcassandra.jmx.local.port={self.jmx_port}",
            "-Dcassandra.skip_wait_for_gossip_to_settle=0",
            "-Dcassandra.superuser_setup_delay_ms=0",
            *java_options,
        )
        self.spawn(command)

    def port_is_open(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((self.host, self.cql_port)) == 0

    def is_serving(self) -> bool:
        self.check_running()
        return self.port_is_open()

    def nodetool(self, *arguments: str) -> str:
        command = nodetool_command("--port", str(self.jmx_port), *arguments)
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


class Cluster:
    """`settings` are added to each node's cassandra.yaml."""

    def __init__(
        self, folder: Path, ports: Ports, java_options: Sequence[str] = (), **settings: object
    ) -> None:
        self.ports = ports
        self.java_options = java_options
        self.settings = settings
        self.nodes = [
            Node(folder / f"node-{number}", f"127.0.0.{number}", ports.cql, jmx_port)
            for number, jmx_port in enumerate(ports.jmx, start=1)
        ]

    @property
    def addresses(self) -> str:
        """The nodes as a cql:// URL lists them."""
        return ",".join(f"{node.host}:{node.cql_port}" for node in self.nodes)

    def start(self) -> None:
        """Starts the nodes that aren't running, and waits until each sees all the others."""
        for node in self.nodes:
            if node.process_id() is None:
                node.launch(self._configuration(node), self.java_options)

        for node in self.nodes:
            wait_until(node.is_serving, f"{node.host} to serve")
        if len(self.nodes) > 1:
            wait_until(lambda: all(map(self._sees_all, self.nodes)), "the nodes to meet")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        for node in self.nodes:
            node.stop(how)

    def _sees_all(self, node: Node) -> bool:
        return node.nodetool("status").count("\nUN ") == len(self.nodes)

    def _configuration(self, node: Node) -> dict[str, object]:
        seeds = ",".join(f"{seed.host}:{self.ports.gossip}" for seed in self.nodes)
        return {
            "cluster_name": "levee",
            "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
            "endpoint_snitch": "SimpleSnitch",
            "seed_provider": [
                {
                    "class_name": "org.apache.cassandra.locator.SimpleSeedProvider",
                    "parameters": [{"seeds": seeds}],
                }
            ],
            "listen_address": node.host,
            "rpc_address": node.host,
            "storage_port": self.ports.gossip,
            "native_transport_port": node.cql_port,
            "num_tokens": 1,
            "initial_token": str(FIRST_TOKEN + TOKENS * self.nodes.index(node) // len(self.nodes)),
            "commitlog_sync": "batch",
            "auto_snapshot": False,
            "write_request_timeout": "10s",  # A busy machine can stall for the default of 2 s.
            **self.settings,
        }


@contextmanager
def temporary_cluster(
    nodes: int = 1, java_options: Sequence[str] = (), **settings: object
) -> Iterator[Cluster]:
    """Runs a cluster on free ports, and leaves nothing of it behind."""
    with tempfile.TemporaryDirectory(prefix="levee-cassandra-") as folder:
        cluster = Cluster(Path(folder), Ports.free(nodes), java_options, **settings)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop(signal.SIGKILL)
