"""The Python library's generated files, and what each should hold."""

import json
import re
import subprocess
import sys
from pathlib import Path

from scripts.clients.python_api import PythonApi

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "clients/python/src/levee"

# The blocking client is the asyncio client with these replaced.
BLOCKING_FORMS = {
    r"\b(async|await) ": "",
    r"Async(?=[A-Z])": "",
    r"\b(__)?a(enter|exit|iter|next|close|read|iter_bytes)(?=__|\()": r"\1\2",
    r"from asyncio import sleep": "from time import sleep",
}


def python_files(openapi: str) -> dict[Path, str]:
    api = PythonApi(json.loads(openapi))
    sources = {
        PACKAGE / "types.py": notice("/openapi.json") + api.types_module(),
        PACKAGE / "_async/operations.py": notice("/openapi.json") + api.operations_module(),
    }

    asynchronous = {path.name: path.read_text() for path in (PACKAGE / "_async").glob("*.py")}
    for name, text in (asynchronous | {"operations.py": api.operations_module()}).items():
        sources[PACKAGE / "_sync" / name] = notice(f"_async/{name}") + to_blocking(text)

    return {path: formatted(path, text) for path, text in sources.items()}


def notice(source: str) -> str:
    return f"# Generated from {source} by `./x generate`. Don't edit it.\n"


def to_blocking(text: str) -> str:
    for pattern, replacement in BLOCKING_FORMS.items():
        text = re.sub(pattern, replacement, text)
    return text


def formatted(path: Path, text: str) -> str:
    for task in (["check", "--select=I,F401", "--fix"], ["format"]):
        command = [sys.executable, "-m", "ruff", *task, "--quiet", f"--stdin-filename={path}"]
        text = subprocess.check_output(command, input=text, text=True, cwd=ROOT)
    return text
