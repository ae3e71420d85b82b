"""What the Java servers that tests run have in common: jars, a JVM, and a background process."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from pwd import struct_passwd

CACHE = Path(os.environ.get("LEVEE_CACHE", Path.home() / ".cache" / "levee")).resolve()
COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"

WAIT_SECONDS = 300
POLL_SECONDS = 0.2
LOG_TAIL_BYTES = 3000


class ServerError(Exception):
    pass


def fetch_jars(project: Path, home: Path) -> Path:
    """Returns a folder in `home` with the jars that a pom.xml names. It is filled only once."""
    folder = home / f"jars-{hashlib.sha256(project.read_bytes()).hexdigest()[:12]}"

    if not folder.exists():
        print(f"Fetching the jars of {home.name} from Maven Central", file=sys.stderr)
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        shutil.copy(project, partial / "pom.xml")

        options = ["--quiet", "--batch-mode", "-DincludeScope=runtime", "-DoutputDirectory=."]
        subprocess.run(["mvn", *options, COPY_DEPENDENCIES], cwd=partial, check=True)
        partial.rename(folder)

    return folder


def java_program() -> str:
    """Prefers Debian's Java 17, because Cassandra 5.0 runs on nothing newer."""
    return str(next(Path("/usr/lib/jvm").glob("java-17-openjdk-*/bin/java"), "java"))


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise ServerError(f"waited {WAIT_SECONDS} s in vain for {what}")
        time.sleep(POLL_SECONDS)


@dataclass(frozen=True)
class Daemon:
    """A JVM that runs in `folder`, with its log there. It outlives the process that starts it."""

    folder: Path

    def spawn(self, command: Sequence[str], user: struct_passwd | None = None) -> None:
        program, *arguments = command
        with (self.folder / "log").open("w") as log:
            process = subprocess.Popen(
                # Else the JVM leaves its folder for a moment, and `process_id` takes it for gone.
                [program, "-XX:+PerfDisableSharedMem", *arguments],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                user=user.pw_uid if user else None,
                group=user.pw_gid if user else None,
                extra_groups=[] if user else None,
            )
        (self.folder / "pid").write_text(str(process.pid))

    def process_id(self) -> int | None:
        """Returns None unless the recorded process runs, and is still this server."""
        with suppress(OSError):
            process = int((self.folder / "pid").read_text())
            if self._is_run_by(Path(f"/proc/{process}")):
                return process
        return None

    def _is_run_by(self, process: Path) -> bool:
        try:
            return self.folder.samefile(process / "cwd")
        except PermissionError:  # In a container, root may not inspect another user's process.
            return bytes(self.folder) in (process / "cmdline").read_bytes()

    def check_running(self) -> None:
        if self.process_id() is None:
            log = (self.folder / "log").read_text()[-LOG_TAIL_BYTES:]
            raise ServerError(f"the server in {self.folder} exited. Its log ends:\n{log}")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        if process := self.process_id():
            os.kill(process, how)
            wait_until(lambda: self.process_id() is None, f"the server in {self.folder} to stop")
