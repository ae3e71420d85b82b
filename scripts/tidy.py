"""Runs clang-tidy on each subsystem as one unit, and remembers the units that passed.

A subsystem is a folder directly below src/, src/engines/ or bench/, with all that it holds. Nearly
all of clang-tidy's time goes into library headers, and a unit pays for those once. The price is
that file-local names must differ within a subsystem.

clang-tidy is newer than the compiler, because version 22 doesn't run its checks on those headers.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CHECKED_FOLDERS = ["src", "bench", "fuzz"]
KEPT_FLAGS = re.compile(r"(?<= )(?:-isystem \S+|-[DI]\S+|-std=\S+)")
OWN_INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


@dataclass
class Unit:
    folder: Path
    sources: list[Path]
    flags: list[str]


def subsystem_of(source: Path) -> Path:
    depth = 3 if source.is_relative_to("src/engines") else 2
    return Path(*source.parent.parts[:depth])


def find_units(build: Path) -> list[Unit]:
    """The largest come first, so that the cores finish together."""
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = " ".join(sorted(entry["command"] for entry in entries))
    flags = shlex.split(" ".join(dict.fromkeys(KEPT_FLAGS.findall(commands))))

    sources: dict[Path, list[Path]] = defaultdict(list)
    for top in CHECKED_FOLDERS:
        for source in sorted((ROOT / top).rglob("*.cc")):
            if "node_modules" not in source.parts:
                sources[subsystem_of(source.relative_to(ROOT))].append(source)

    units = [Unit(folder, files, flags) for folder, files in sources.items()]
    return sorted(units, key=lambda unit: -len(unit.sources))


def fingerprint(unit: Unit) -> str:
    """Covers all of the project that the unit reads, but not where it is checked out."""
    files = {ROOT / ".clang-tidy", *unit.sources}
    unread = list(unit.sources)
    while unread:
        for name in OWN_INCLUDE.findall(unread.pop().read_text()):
            proto = ROOT / "proto" / name.replace(".pb.h", ".proto")
            for path in (ROOT / name, ROOT / "src" / name, proto):
                if path.exists() and path not in files:
                    files.add(path)
                    unread.append(path)

    digest = hashlib.sha256(" ".join(unit.flags).replace(str(ROOT), "").encode())
    for path in sorted(files):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def check(unit: Unit, build: Path, cache: Path) -> bool:
    passed_before = cache / fingerprint(unit)
    if passed_before.exists():
        return True

    combined = build / "tidy" / ("_".join(unit.folder.parts) + ".cc")
    combined.parent.mkdir(exist_ok=True)
    combined.write_text("".join(f'#include "{source}"\n' for source in unit.sources))

    command = ["clang-tidy-22", "--quiet", str(combined), "--", *unit.flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(f"clang-tidy: {unit.folder} failed\n{result.stdout}{result.stderr}", flush=True)
        return False

    print(f"clang-tidy: {unit.folder} passed", flush=True)
    passed_before.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("folders", type=Path, nargs="*", default=[Path()])
    arguments = parser.parse_args()

    arguments.cache.mkdir(parents=True, exist_ok=True)
    wanted = [folder.resolve() for folder in arguments.folders]
    units = [
        unit
        for unit in find_units(arguments.build)
        if any(path.is_relative_to(folder) for path in unit.sources for folder in wanted)
    ]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda unit: check(unit, arguments.build, arguments.cache), units))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
