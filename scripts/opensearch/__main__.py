"""The commands behind `./x opensearch`."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from scripts.jvm import ServerError
from scripts.opensearch.node import HOME, IS_ROOT, Node, temporary_node

# Root's node runs as another user, who can't enter root's home.
FOLDER = Path("/var/cache/levee-opensearch") if IS_ROOT else HOME / "node"
NODE = Node(FOLDER, http_port=9200, transport_port=9300)


def start() -> None:
    NODE.start()
    print(f"OpenSearch is up, with its data and log in {NODE.folder}")
    print(f"Try: ./x run --search {NODE.url}")


def run_beside(command: list[str]) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the node stops too.
    with temporary_node() as node:
        variables = {"LEVEE_TEST_SEARCH": node.url, "LEVEE_TEST_SEARCH_DATA": str(node.data)}
        return subprocess.call(command, env=os.environ | variables)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./x opensearch")
    commands = parser.add_subparsers(dest="command", required=True)

    commands.add_parser("start", help=f"start a node at {NODE.url}")
    commands.add_parser("stop", help="stop it, and keep its data")
    commands.add_parser("erase", help="stop it, and remove its data")
    runner = commands.add_parser("with", help="run COMMAND with a fresh node in LEVEE_TEST_SEARCH")
    runner.add_argument("words", metavar="COMMAND", nargs=argparse.PARSER)

    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    match arguments.command:
        case "start":
            start()
        case "stop":
            NODE.stop()
        case "erase":
            NODE.stop(signal.SIGKILL)
            shutil.rmtree(FOLDER, ignore_errors=True)
        case "with":
            return run_beside(arguments.words)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ServerError as error:
        sys.exit(f"opensearch: {error}")
