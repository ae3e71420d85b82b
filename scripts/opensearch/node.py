"""One node on 127.0.0.1, put together from the jars on Maven Central."""

import http.client
import json
import os
import pwd
import shutil
import signal
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from scripts.jvm import CACHE, Daemon, ServerError, fetch_jars, java_program, wait_until
from scripts.ports import free_ports

HERE = Path(__file__).resolve().parent
HOME = CACHE / "opensearch"
HOST = "127.0.0.1"
REQUEST_SECONDS = 60
IS_ROOT = os.geteuid() == 0

# A node that serves one run of the tests starts sooner without these safeguards and optimisations.
SHORT_LIVED = (
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
)

# Deleted documents stay in a shard's files until its retention leases are renewed, which is every
# 30 s. Only the module `timers` lets that be changed. Two shards put routing to the test.
TEST_TEMPLATE = {
    "index_patterns": ["*"],
    "template": {
        "settings": {
            "number_of_shards": 2,
            "soft_deletes.retention_lease.sync_interval": "200ms",
        }
    },
}


@dataclass(frozen=True)
class Module:
    name: str
    main_class: str
    jar_prefixes: tuple[str, ...]


MODULES = (
    Module("transport", "org.opensearch.transport.Netty4Plugin", ("transport-netty4-", "netty-")),
    Module("timers", "org.opensearch.test.InternalSettingsPlugin", ("framework-",)),
)


def install_jars(home: Path) -> None:
    """Copies them, because the node's user may be unable to reach the cache."""
    jars = fetch_jars(HERE / "pom.xml", HOME)
    release = next(jars.glob("opensearch-core-*.jar")).stem.removeprefix("opensearch-core-")
    folders = {module.jar_prefixes: home / "modules" / module.name for module in MODULES}

    for module in MODULES:
        folder = folders[module.jar_prefixes]
        folder.mkdir(parents=True)
        shutil.copy(HERE / "plugin-security.policy", folder)
        (folder / "plugin-descriptor.properties").write_text(
            f"name={module.name}\ndescription={module.name}\nclassname={module.main_class}\n"
            f"version={release}\nopensearch.version={release}\njava.version=11\n"
        )

    (home / "lib").mkdir()
    for jar in jars.glob("*.jar"):
        wanted_in = (folder for names, folder in folders.items() if jar.name.startswith(names))
        shutil.copy(jar, next(wanted_in, home / "lib"))


@dataclass(frozen=True)
class Node(Daemon):
    http_port: int
    transport_port: int

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.http_port}"

    @property
    def data(self) -> Path:
        return self.folder / "data"

    def start(self, java_options: Sequence[str] = ()) -> None:
        """Starts the node unless it is running, and waits until it serves."""
        if self.process_id() is None:
            self._launch(java_options)
        wait_until(self._is_serving, "OpenSearch to serve")

    def request(self, method: str, path: str, body: object = None) -> None:
        connection = http.client.HTTPConnection(HOST, self.http_port, timeout=REQUEST_SECONDS)
        with closing(connection):
            text = None if body is None else json.dumps(body)
            connection.request(method, path, text, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            if reply.status != HTTPStatus.OK:
                raise ServerError(f"{method} {path} failed: {reply.read().decode()}")

    def _is_serving(self) -> bool:
        self.check_running()

        # Until the node has its port, whatever answers there is something else.
        if (self.folder / "home" / "logs" / "http.ports").exists():
            with suppress(OSError, ServerError):
                self.request("GET", "/_cluster/health?wait_for_status=yellow")
                return True
        return False

    def _launch(self, java_options: Sequence[str]) -> None:
        home = self.folder / "home"
        shutil.rmtree(home, ignore_errors=True)
        for folder in (self.data, home / "config", home / "plugins", home / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)

        install_jars(home)
        shutil.copy(HERE / "log4j2.properties", home / "config")
        (home / "config" / "opensearch.yml").write_text(json.dumps(self._settings(), indent=2))

        # OpenSearch refuses to run as root. The folder itself, with the process's ID, stays root's.
        user = pwd.getpwnam("nobody") if IS_ROOT else None
        if user:
            self.folder.chmod(0o711)
            for path in (self.data, home, *home.rglob("*")):
                os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)

        command = [
            java_program(),
            "-Xms512m",
            "-Xmx512m",
            "-Dfile.encoding=UTF-8",
            "-Dio.netty.noUnsafe=true",
            "-Dlog4j2.disable.jmx=true",
            "-Dlog4j.shutdownHookEnabled=false",
            f"-Djava.io.tmpdir={home / 'tmp'}",
            f"-Dopensearch.path.home={home}",
            f"-Dopensearch.path.conf={home / 'config'}",
            f"--class-path={home / 'lib'}/*",
            *java_options,
            "org.opensearch.bootstrap.OpenSearch",
        ]
        self.spawn(command, user)

    def _settings(self) -> dict[str, object]:
        return {
            "cluster.name": "levee",
            "cluster.routing.allocation.disk.threshold_enabled": False,
            "discovery.type": "single-node",
            "http.port": self.http_port,
            "network.host": HOST,
            "node.portsfile": True,
            "path.data": str(self.data),
            "transport.port": self.transport_port,
        }


@contextmanager
def temporary_node() -> Iterator[Node]:
    """Runs a node for tests on free ports, and leaves nothing of it behind."""
    parent = "/tmp" if IS_ROOT else None  # Root's own TMPDIR may be closed to the node's user.
    with tempfile.TemporaryDirectory(prefix="levee-opensearch-", dir=parent) as folder:
        node = Node(Path(folder), *free_ports(2))
        try:
            node.start(SHORT_LIVED)
            node.request("PUT", "/_index_template/tests", TEST_TEMPLATE)
            yield node
        finally:
            node.stop(signal.SIGKILL)
