"""Runs the scenarios of clients/scenarios/README.md: a library, a proxy and the real server."""

import subprocess
import sys
from contextlib import contextmanager

import pytest
from harness import ANY_PORTS, ROOT, Server, environment

from clients.scenarios.driver import CallError, Driver
from clients.scenarios.proxy import Proxy

PYTHON = ROOT / "clients/python"
TYPESCRIPT = ROOT / "clients/typescript"
PYTHON_DRIVER = [sys.executable, str(ROOT / "clients/scenarios/python_driver.py")]
DRIVERS = {
    "python": PYTHON_DRIVER,
    "asyncio": [*PYTHON_DRIVER, "--asyncio"],
    "typescript": ["node", str(TYPESCRIPT / "test/driver.js")],
}


def build_typescript():
    subprocess.run([TYPESCRIPT / "tasks.sh", "build"], check=True)


class Rig:
    """A server behind a proxy, and as many drivers of one library as a scenario starts."""

    def __init__(self, library, folder, *server_flags):
        if library == "typescript":
            build_typescript()

        self.library = library
        self.server = Server("--data", folder / "data", *ANY_PORTS, *server_flags)
        self.proxy = Proxy(lambda: self.server.http_address)
        self.drivers = []

    def driver(self, address=None):
        url = f"http://{address or self.proxy.address}"
        env = environment(LEVEE_URL=url, PYTHONPATH=str(PYTHON / "src"))
        self.drivers.append(Driver(DRIVERS[self.library], env))
        return self.drivers[-1]

    def http(self):
        """Goes straight to the server."""
        return self.server.http()

    def crash_server(self):
        self.server.kill()
        self.server.start()

    def close(self):
        for driver in self.drivers:
            driver.kill()
        self.proxy.close()
        self.server.kill()


@contextmanager
def raises(kind, match=None):
    """The library must raise an error of the class that has this name."""
    with pytest.raises(CallError, match=match) as caught:
        yield caught
    assert caught.value.kind == kind, caught.value
