"""Fetches Cassandra's jars from Maven Central, and gives the command that runs them."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
HOME = Path(os.environ.get("LEVEE_CACHE", Path.home() / ".cache" / "levee")).resolve() / "cassandra"
COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"


def jars() -> Path:
    """Returns the folder of jars, which it fills the first time."""
    project = HERE / "pom.xml"
    folder = HOME / f"jars-{hashlib.sha256(project.read_bytes()).hexdigest()[:12]}"

    if not folder.exists():
        print("Fetching Cassandra from Maven Central", file=sys.stderr)
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        shutil.copy(project, partial)

        options = ["--quiet", "--batch-mode", "-DincludeScope=runtime", "-DoutputDirectory=."]
        subprocess.run(["mvn", *options, COPY_DEPENDENCIES], cwd=partial, check=True)
        partial.rename(folder)

    return folder


def java(main_class: str, *options: str) -> list[str]:
    """Prefers Debian's Java 17, because Cassandra 5.0 runs on nothing newer."""
    program = next(Path("/usr/lib/jvm").glob("java-17-openjdk-*/bin/java"), "java")
    return [
        str(program),
        f"@{HERE / 'java.options'}",
        f"-Dlogback.configurationFile={HERE / 'logback.xml'}",
        f"--class-path={jars()}/*",
        *options,
        main_class,
    ]


def nodetool_command(*arguments: str) -> list[str]:
    quick_and_quiet = ("-XX:TieredStopAtLevel=1", "-Dlevel=WARN")
    return [*java("org.apache.cassandra.tools.NodeTool", *quick_and_quiet), *arguments]
