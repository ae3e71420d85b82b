"""Fetches Cassandra's jars from Maven Central, and gives the command that runs them."""

from pathlib import Path

from scripts.jvm import CACHE, fetch_jars, java_program

HERE = Path(__file__).resolve().parent
HOME = CACHE / "cassandra"


def jars() -> Path:
    return fetch_jars(HERE / "pom.xml", HOME)


def java(main_class: str, *options: str) -> list[str]:
    return [
        java_program(),
        f"@{HERE / 'java.options'}",
        f"-Dlogback.configurationFile={HERE / 'logback.xml'}",
        f"--class-path={jars()}/*",
        *options,
        main_class,
    ]


def nodetool_command(*arguments: str) -> list[str]:
    quick_and_quiet = ("-XX:TieredStopAtLevel=1", "-Dlevel=WARN")
    return [*java("org.apache.cassandra.tools.NodeTool", *quick_and_quiet), *arguments]
