"""Listeners on one channel, beside nginx with Nchan, and the memory of users who listen."""

import argparse

from bench.live import channel, users
from bench.run import Run, allow_many_connections

PACKAGES = ["nginx", "libnginx-mod-nchan"]

ROWS = {"channel": channel.measure, "users": users.measure}


def add_flags(flags: argparse._ArgumentGroup) -> None:
    flags.add_argument(
        "--live-row", choices=ROWS, action="append", help="measure only this; repeatable"
    )


def measure(run: Run) -> None:
    allow_many_connections()
    for name in run.options.live_row or ROWS:
        ROWS[name](run)
