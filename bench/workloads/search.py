"""Indexing and searching a large history, beside PostgreSQL with GIN, and what sends then cost."""

import json
import shutil
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from bench import corpus, history, levee, process
from bench.peers import postgres
from bench.run import CORES, SERVER_CORES, Run, expect
from bench.search import indexing, newest, queries, sends, table
from bench.search.workspace import Workspace, wait_until_indexed

PACKAGES = ["postgresql"]

CHANNELS = 1000
PER_CHANNEL = 20_000
MEMORY = "2GiB"  # As much as PostgreSQL's shared buffers.


def fill(run: Run, workspace: Workspace, data: Path, peer: postgres.Postgres | None) -> None:
    """Both sides at once, since loading isn't what is measured."""
    started = time.monotonic()
    file = workspace.write_json_lines(run.folder / "history.jsonl")

    with subprocess.Popen(history.import_command(file, data), stdout=subprocess.PIPE) as importer:
        if peer:
            table.fill(peer, workspace, run.folder)
        summary, _ = importer.communicate()

    is_whole = importer.returncode == 0 and json.loads(summary)["added"] == workspace.count
    expect(is_whole, f"the import gave {summary!r}")
    file.unlink()

    seconds = time.monotonic() - started
    print(f"{workspace.count:,} messages were loaded in {seconds:.0f} seconds.\n", flush=True)


def measure(run: Run) -> None:
    workspace = Workspace(corpus.load_texts(run.corpus), CHANNELS, run.scaled(PER_CHANNEL))
    rows = queries.choose_rows(workspace)
    data, control_data = run.folder / "levee", run.folder / "control"

    with ExitStack() as stack:
        peer = stack.enter_context(postgres.serve(run.folder, CORES)) if run.has_peers else None
        fill(run, workspace, data, peer)

        # The control starts now, so that its disk and CPU are at rest before anything is timed.
        shutil.copytree(data, control_data)
        control = stack.enter_context(levee.serve("--data", control_data, "--memory", MEMORY))

        with levee.serve("--data", data, "--memory", MEMORY, cores=CORES) as server:
            process.wait_until_idle(control.pid)
            process.wait_until_idle(server.pid)
            indexing.measure(run, workspace.count, server, data, peer)

        if peer:
            peer.move_to(SERVER_CORES)
        server = stack.enter_context(levee.serve("--data", data, "--memory", MEMORY))
        wait_until_indexed(server)
        process.wait_until_idle(server.pid)

        newest.measure(run, workspace, rows, server, peer)
        sends.measure(run, workspace, server, control)
        print(f"Levee's memory peaked at {process.peak_megabytes(server.pid):,.0f} MB.\n")
