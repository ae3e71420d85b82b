"""Starts the chat: a Levee of its own, the back end and a worker. Ctrl-C stops them."""

import argparse
import re
import secrets
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

from levee import Client, LeveeError

from .app import App, sign
from .jobs import Jobs, schedule_digests
from .seed import seed
from .server import LIBRARY, Server


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="chat", description=__doc__)
    parser.add_argument("--levee", default="levee", help="the binary to run")
    parser.add_argument("--data", type=Path, default="build/chat", help="where the chat is kept")
    parser.add_argument("--port", type=int, default=8000, help="the page's port")
    parser.add_argument("--levee-port", type=int, default=8001, help="Levee's HTTP port")
    parser.add_argument("--digest", default="*/2 * * * *", help="when digests go out, as for cron")
    return parser.parse_args()


def load_key(file: Path) -> str:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(mode=0o600)
        file.write_text(secrets.token_hex(32))
    return file.read_text().strip()


@contextmanager
def run_levee(arguments: argparse.Namespace, origins: list[str]) -> Iterator[str]:
    """Gives its URL, once it serves. From then on its log goes to standard error."""
    command = [
        shutil.which(arguments.levee) or arguments.levee,
        "serve",
        "--data",
        arguments.data / "levee",
    ]
    command += ["--http", f"127.0.0.1:{arguments.levee_port}", "--grpc", "127.0.0.1:0"]
    command += ["--signing-keys", arguments.data / "key"]
    command += [f"--allow-origin={origin}" for origin in origins]

    # An empty environment keeps out any LEVEE_ settings that are meant for another server.
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env={}) as levee:
        try:
            assert levee.stderr
            for line in levee.stderr:
                sys.stderr.write(line)
                if serving := re.search(r"serving HTTP on (\S+)", line):
                    Thread(target=sys.stderr.writelines, args=[levee.stderr], daemon=True).start()
                    yield f"http://{serving[1]}"
                    return
            sys.exit("chat: Levee didn't start")
        finally:
            levee.terminate()
            levee.wait()


def main() -> None:
    arguments = parse_arguments()
    if not (LIBRARY / "index.js").exists():
        sys.exit("chat: first run `npm run build` in clients/typescript")

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    key = load_key(arguments.data / "key")

    with Server(arguments.port) as server, run_levee(arguments, server.origins) as url:
        with Client(url, token=sign(key, scope="admin")) as operator:
            schedule_digests(operator, arguments.digest)
            seed(operator)

        server.app = App(url, key)
        Thread(target=server.serve_forever, daemon=True).start()
        print(f"The chat is at {server.origins[0]}", flush=True)

        levee = Client(url, token=lambda: sign(key, scope="read write enqueue work"))
        Jobs(levee).worker().run()
        server.shutdown()


if __name__ == "__main__":
    try:
        main()
    except (LeveeError, OSError) as error:
        sys.exit(f"chat: {error}")
