"""The commands behind `./x cassandra` and `./x nodetool`."""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys

from scripts.cassandra.cluster import Cluster, Ports, temporary_cluster
from scripts.cassandra.java import HOME, nodetool_command
from scripts.jvm import ServerError

SIZES = range(1, 10)
DATA = HOME / "data"

# Tests make many keyspaces, and by default each change of a schema flushes and syncs a dozen
# tables. A node whose data is thrown away needs neither.
NEVER_RESTARTED = (
    "-Dcassandra.test.flush_local_schema_changes=false",
    "-Dcassandra.skip_sync=true",
)


def cluster_of(size: int) -> Cluster:
    """Each size keeps its own data, because a node remembers its peers."""
    return Cluster(DATA / f"cluster-of-{size}", Ports.standard(size))


def start(size: int) -> None:
    for other in SIZES:
        if other != size and any(node.process_id() for node in cluster_of(other).nodes):
            raise ServerError(f"a cluster of {other} is running: ./x cassandra stop")

    cluster = cluster_of(size)
    cluster.start()
    print(f"Cassandra is up, with its data and logs in {cluster.nodes[0].folder.parent}")
    print(f"Try: ./x run --messages cql://{cluster.addresses}/levee")


def stop(how: signal.Signals) -> None:
    for size in SIZES:
        cluster_of(size).stop(how)


def run_beside(command: list[str]) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the node stops too.
    with temporary_cluster(java_options=NEVER_RESTARTED) as cluster:
        [node] = cluster.nodes
        variables = {
            "LEVEE_TEST_CQL": cluster.addresses,
            # For the test that runs nodetool and reads the node's files.
            "LEVEE_TEST_CQL_NODE": json.dumps(
                {"folder": str(node.folder), "jmx_port": node.jmx_port}
            ),
        }
        return subprocess.call(command, env=os.environ | variables)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./x cassandra")
    commands = parser.add_subparsers(dest="command", required=True)

    starter = commands.add_parser("start", help="start N nodes on 127.0.0.1 to 127.0.0.N")
    starter.add_argument("size", metavar="N", type=int, nargs="?", default=1, choices=SIZES)
    commands.add_parser("stop", help="stop them, and keep their data")
    commands.add_parser("erase", help="stop them, and remove their data")
    runner = commands.add_parser("with", help="run COMMAND with a fresh node in LEVEE_TEST_CQL")
    runner.add_argument("words", metavar="COMMAND", nargs=argparse.PARSER)

    return parser.parse_args()


def main() -> int:
    if sys.argv[1:2] == ["nodetool"]:
        return subprocess.call(nodetool_command(*sys.argv[2:]))

    arguments = parse_arguments()
    match arguments.command:
        case "start":
            start(arguments.size)
        case "stop":
            stop(signal.SIGTERM)
        case "erase":
            stop(signal.SIGKILL)
            shutil.rmtree(DATA, ignore_errors=True)
        case "with":
            return run_beside(arguments.words)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ServerError as error:
        sys.exit(f"cassandra: {error}")
