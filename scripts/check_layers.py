"""Checks that includes point one way, and that the domain's code knows no engine or protocol."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"

# For each folder with subfolders, its parts from the top layer down. A part may include only itself
# and the lines below its own. A part is a subfolder, a file and its header ("service.*"), or all
# the folder's other files ("*").
LAYERS = {
    "": """
        cli
        server
        api console
        live
        maintenance
        stores
        engines cluster migration archive partitions erasure
        client
        wire
        outbox search
        messages queue
        activity kv
        base""",
    "api": """
        handlers http grpc
        frontend
        access admission
        *""",
    "archive": """
        *
        reading
        formats writing
        tables staging
        discord slack telegram
        times
        records
        json
        run channels files sorting text""",
    "cli": """
        *
        commands
        import jobs
        parser output request worker demo""",
    "engines": "cql fdb opensearch rocksdb tantivy",
    "engines/cql": """
        messages
        schema scan
        *
        driver""",
    "engines/rocksdb": """
        salvage
        check scrub
        kv messages backup
        *
        recovery marks write_buffer
        files""",
    "erasure": """
        eraser.*
        run.*
        parts
        *""",
    "messages": """
        cursor_check.*
        service.*
        feed sidebar backfill
        channel.*
        pages import member_cache.*
        write.*
        policy
        chat
        *""",
    "migration": """
        *
        copy
        repair
        routing""",
    "queue": """
        service.*
        salvage merge shards erasure
        routing
        moves servers
        commit
        repair check
        schedules
        operations
        round
        directory scheduler
        format
        storage
        *""",
    "search": """
        service.*
        indexer
        *
        text""",
    "server": """
        *
        config""",
}

ENGINE_USERS = {"engines", "stores", "maintenance"}
KNOWN_TO_ENGINES = {"engines", "search", "messages", "kv", "base"}

DOMAIN = {"base", "activity", "kv", "messages", "queue", "outbox", "search"}
FOREIGN_TO_DOMAIN = ("rocksdb/", "grpc", "boost/beast", "google/protobuf/", "levee/v1/")

INCLUDE = re.compile(r'^#include ([<"])(.+)[>"]', re.MULTILINE)


def depths_in(folder: Path) -> dict[str, int]:
    lines = LAYERS.get("/".join(folder.parts), "*").splitlines()
    return {part: depth for depth, line in enumerate(lines) for part in line.split()}


def part_of(file: Path, folder: Path) -> str:
    """The part of `folder` that `file` belongs to."""
    first, *rest = file.relative_to(folder).parts
    if rest:
        return first
    return named if (named := f"{file.stem}.*") in depths_in(folder) else "*"


def is_test(file: Path) -> bool:
    return file.stem.endswith("_test") or "testing" in file.parts


def layer_objection(file: Path, included: Path) -> str | None:
    folder = next(parent for parent in file.parents if included.is_relative_to(parent))
    own, other = part_of(file, folder), part_of(included, folder)

    # A test may use any part of its own subsystem.
    if own == other or (is_test(file) and folder.parts):
        return None

    depths = depths_in(folder)
    if own not in depths or other not in depths or depths[other] <= depths[own]:
        return f"{folder / other} is not below {folder / own}"
    return None


def objection(file: Path, included: str, is_ours: bool) -> str | None:
    """Returns why `file` may not include `included`, if it may not."""
    own = file.parts[0]
    other = included.split("/")[0]

    if own in DOMAIN and included.startswith(FOREIGN_TO_DOMAIN):
        return f"{own}/ knows no engine and no protocol"
    if not is_ours or other == "levee":
        return None
    if other == "engines" and own not in ENGINE_USERS:
        return "only stores/ and maintenance/ know the engines"
    if own == "engines" and other not in KNOWN_TO_ENGINES and not is_test(file):
        return "an engine depends only on the interfaces that it implements"
    return layer_objection(file, Path(included))


def violations() -> Iterator[str]:
    for path in sorted([*SOURCE.rglob("*.cc"), *SOURCE.rglob("*.h")]):
        file = path.relative_to(SOURCE)
        if "node_modules" in file.parts:
            continue

        if not is_test(file) and any(part_of(file, up) not in depths_in(up) for up in file.parents):
            yield f"src/{file}: its folder has no layer in {Path(__file__).name}"
            continue

        for quote, included in INCLUDE.findall(path.read_text()):
            if reason := objection(file, included, is_ours=quote == '"'):
                yield f"src/{file}: includes {included}, but {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or None)
