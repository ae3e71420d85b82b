"""A sidebar, a storm of reactions, a message's job and a huge channel, beside PostgreSQL."""

import argparse
import dataclasses
import tempfile
from pathlib import Path

from bench.chat import members, message_jobs, plain, reactions, sidebar
from bench.run import Run

PACKAGES = ["postgresql"]

ROWS = {
    "sidebar": sidebar.measure,
    "reactions": reactions.measure,
    "jobs": message_jobs.measure,
    "members": members.measure,
    "plain": plain.measure,
}
SHARE_OF_SECONDS = 0.3  # The rounds are short, so that all the rows fit in a few minutes.


def add_flags(flags: argparse._ArgumentGroup) -> None:
    flags.add_argument(
        "--chat-row",
        choices=ROWS,
        action="append",
        help="measure only this; repeatable. `plain` needs --baseline",
    )


def measure(run: Run) -> None:
    seconds = max(1, round(run.seconds * SHARE_OF_SECONDS))
    for name in run.options.chat_row or ROWS:
        with tempfile.TemporaryDirectory(prefix="levee-bench-") as folder:
            ROWS[name](dataclasses.replace(run, folder=Path(folder), seconds=seconds))
