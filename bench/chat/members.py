"""Sends to a channel of a million members, against sends to a channel of two."""

import dataclasses
import time

from bench import contest, corpus, levee
from bench.chat import filling
from bench.chat.workspace import MOST_UNREAD
from bench.run import Run, expect
from bench.workloads.messages import HOT_LINES, Send, levee_sends, path

MEMBERS = 1_000_000
LARGE_CHANNEL, SMALL_CHANNEL = range(2)
AUTHOR = 0


def check_sidebar(server: levee.Levee, user: int, channel: int) -> None:
    """The sends wrote nothing for each member, and yet a member sees them."""
    [newest] = server.call("GET", f"{path(channel)}?limit=1")["messages"]
    lines = server.call("GET", f"/v1/users/{user}/channels")["channels"]

    found = [(each["last_message"], each["unread"]) for each in lines if each["id"] == str(channel)]
    expect(found == [(newest, MOST_UNREAD)], f"member {user} has a wrong sidebar: {lines}")


def measure(run: Run) -> None:
    texts = corpus.load_texts(run.corpus)[:HOT_LINES]
    sizes = {LARGE_CHANNEL: max(2, run.scaled(MEMBERS)), SMALL_CHANNEL: 2}

    with levee.serve("--data", run.folder / "levee") as server:
        sides = []
        started = time.monotonic()
        for channel, size in sizes.items():
            filling.import_members(server, channel, ({"id": str(user)} for user in range(size)))
            lane = levee_sends(server, [Send(channel, AUTHOR, text) for text in texts], 64)
            sides.append(contest.Side(f"{size:,} members", server.pid, lane))
        print(f"Importing the members took {time.monotonic() - started:.1f} seconds.\n")

        # Both sides are Levee, so the plot doesn't get their ratio.
        contest.hold(dataclasses.replace(run, leads=[]), "Send to a channel of", sides)

        for channel, size in sizes.items():
            check_sidebar(server, size - 1, channel)
