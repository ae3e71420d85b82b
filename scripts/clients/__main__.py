"""Rewrites both client libraries' generated files, from the API of the given server."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from http.client import HTTPConnection
from pathlib import Path

from scripts.clients.python_files import ROOT, python_files


def fetch_openapi(binary: str) -> str:
    # The caller's own settings, such as a store or tokens, must not apply.
    env = {name: value for name, value in os.environ.items() if not name.startswith("LEVEE_")}

    with tempfile.TemporaryDirectory() as data:
        ports = ["--http", "127.0.0.1:0", "--grpc", "127.0.0.1:0"]
        command = [binary, "serve", "--data", data, *ports]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as server:
            assert server.stderr
            try:
                log = ""
                for line in server.stderr:
                    log += line
                    if serving := re.search(r"serving HTTP on (\S+)", line):
                        connection = HTTPConnection(serving[1], timeout=60)
                        connection.request("GET", "/openapi.json")
                        return connection.getresponse().read().decode()
                sys.exit(f"the server didn't start:\n{log}")
            finally:
                server.kill()


def generated_files(openapi: str) -> dict[Path, str]:
    folder = ROOT / "clients/typescript"
    typescript = subprocess.check_output(["node", folder / "generate.js"], input=openapi, text=True)
    return python_files(openapi) | {folder / "src/api.ts": typescript}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.clients", description=__doc__)
    parser.add_argument("binary", help="the server")
    parser.add_argument("--check", action="store_true", help="write nothing; fail if one is stale")
    arguments = parser.parse_args()

    files = generated_files(fetch_openapi(arguments.binary))
    stale = [path for path, text in files.items() if not path.exists() or path.read_text() != text]
    names = ", ".join(str(path.relative_to(ROOT)) for path in stale)
    if arguments.check and stale:
        sys.exit(f"out of date, so run ./x generate: {names}")

    for path in stale:
        path.write_text(files[path])
    print(f"wrote {names}" if stale else "the generated files are up to date")


main()
