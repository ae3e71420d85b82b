"""docs/tutorial.md prints what it shows, and the links in the Markdown files lead somewhere."""

import os
import re
import signal
import socket
import subprocess
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from harness import BINARY, ROOT, TIMEOUT_SECONDS, environment

FENCED_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"`[^`]*`")
HEADING = re.compile(r"^#+ (.+)$", re.MULTILINE)
LINK_TARGET = re.compile(r"\]\(([^)\s]+)\)")

PLACEHOLDER = "..."
END_OF_STEP = "\f"
TUTORIAL_ADDRESS = "localhost:7480"
DEFAULT_PORTS = re.compile(r":748[01]\b")


@dataclass
class Step:
    """An `sh` block, and the `text` block after it. Without one, the commands print nothing."""

    commands: str
    output: str = ""


def read_steps(page):
    steps = []
    for language, text in FENCED_BLOCK.findall(page.read_text()):
        if language == "sh":
            steps.append(Step(text))
        else:
            assert language == "text", f"this block would not be tested:\n{text}"
            assert not steps[-1].output, f"this output follows no commands:\n{text}"
            steps[-1].output = text
    return steps


def is_shown_by(shown, printed):
    """A placeholder stands for any text within one line."""
    pattern = ".+".join(map(re.escape, shown.split(PLACEHOLDER)))
    return re.fullmatch(pattern, printed) is not None


@contextmanager
def reserved_address():
    """The port is bound without listening, so the server can take it but no other test gets it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


@pytest.fixture
def shell_environment(tmp_path):
    """Makes `levee` the binary under test, on free ports, and keeps its files in `tmp_path`."""
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "levee").symlink_to(Path(BINARY).resolve())

    with reserved_address() as http_address, reserved_address() as grpc_address:
        yield environment(
            PATH=f"{programs}:{os.environ['PATH']}",
            TMPDIR=str(tmp_path),
            LEVEE_HTTP=http_address,
            LEVEE_GRPC=grpc_address,
            LEVEE_SERVER=grpc_address,
            no_proxy="*",
        )


def kill_process_group(leader):
    """Gives whether any process was left in it."""
    try:
        os.killpg(leader.pid, signal.SIGKILL)
    except ProcessLookupError:
        return False
    leader.wait()
    return True


def run_in_one_shell(steps, folder, variables):
    """Gives what each step printed. Every command must succeed, and none may be left running."""
    script = "".join(f"{step.commands}printf '{END_OF_STEP}'\n" for step in steps)
    script = script.replace(TUTORIAL_ADDRESS, variables["LEVEE_HTTP"])
    assert not DEFAULT_PORTS.search(script), "a command would reach a server that isn't the test's"

    # A file, because a server that is left running would hold a pipe open.
    transcript = folder / "transcript"
    with transcript.open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        status = shell.wait(2 * TIMEOUT_SECONDS)
    finally:
        left_processes = kill_process_group(shell)

    *outputs, unfinished = transcript.read_text().split(END_OF_STEP)
    assert status == 0, f"{steps[len(outputs)].commands}failed, and printed:\n{unfinished}"
    assert not left_processes, "the tutorial doesn't stop all that it starts"
    return outputs


def test_the_tutorial_prints_what_it_shows(tmp_path, shell_environment):
    steps = read_steps(ROOT / "docs/tutorial.md")
    assert steps

    outputs = run_in_one_shell(steps, tmp_path, shell_environment)

    for step, printed in zip(steps, outputs, strict=True):
        assert is_shown_by(step.output, printed), (
            f"{step.commands}printed:\n{printed}but the page shows:\n{step.output}"
        )


def markdown_files():
    """Those of the repository: none in a hidden folder, a build or an installed package."""
    for folder, subfolders, names in os.walk(ROOT):
        subfolders[:] = [
            name
            for name in subfolders
            if not name.startswith(".") and name not in ("build", "node_modules", "target")
        ]
        yield from (Path(folder, name) for name in names if name.endswith(".md"))


def prose_of(page):
    return FENCED_BLOCK.sub("", page.read_text())


def anchors_of(page):
    """As GitHub makes them from the headings. It numbers those that repeat."""
    anchors = set()
    seen = Counter()
    for heading in HEADING.findall(prose_of(page)):
        anchor = re.sub(r"[^\w -]", "", LINK_TARGET.sub("", heading).lower()).replace(" ", "-")
        anchors.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return anchors


def is_broken(page, link):
    parts = urlsplit(link)
    if parts.scheme:
        return False

    target = page.parent / unquote(parts.path) if parts.path else page
    if not target.exists():
        return True
    if parts.fragment and target.suffix == ".md":
        return unquote(parts.fragment) not in anchors_of(target)
    return False


def test_every_relative_link_and_anchor_resolves():
    links = [
        (page, link)
        for page in markdown_files()
        for link in LINK_TARGET.findall(CODE_SPAN.sub("", prose_of(page)))
    ]
    assert links

    broken = [f"{page.relative_to(ROOT)}: {link}" for page, link in links if is_broken(page, link)]
    assert not broken, "\n".join(broken)
