"""What an index costs the sends, and how soon a new message is found."""

import random
import statistics
import string
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from bench import contest, load, pages, process
from bench.history import AUTHORS
from bench.levee import Levee
from bench.run import Run, expect, print_header, print_row, print_table
from bench.search.workspace import (
    ACCOUNTS,
    Workspace,
    account_name,
    messages_path,
    search_path,
    wait_until_indexed,
)

INDEXED_ACCOUNT = 0
OTHER_ACCOUNT = ACCOUNTS  # A new one, which nobody searches.
DIFFERENT_REQUESTS = 100_000
SHARE_OF_SECONDS = 0.4
WARM_UP_SECONDS = 1

NEW_WORD_LETTERS = 16
POLL_SECONDS = 0.005
LONGEST_DELAY_SECONDS = 60


@dataclass
class Sender:
    """Sends to one account of one server."""

    server: Levee
    client: load.Client
    indexed_accounts: Sequence[int] = ()  # Those that must catch up before a round is over.
    rounds: contest.Rounds = field(default_factory=contest.Rounds)
    busy_seconds: list[float] = field(default_factory=list)  # After each round's last reply.

    def settle(self) -> float:
        wait_until_indexed(self.server, self.indexed_accounts)
        return process.wait_until_idle(self.server.pid)

    def run_round(self, seconds: float) -> None:
        """The CPU time includes the work that the server puts off until after the sends."""
        before = process.cpu_seconds(self.server.pid)
        [tally] = self.client.run(seconds, [load.FLAT_OUT])
        ended = time.monotonic()

        self.busy_seconds.append(self.settle() - ended)
        self.rounds.add(tally.count, tally.seconds, process.cpu_seconds(self.server.pid) - before)

    def describe(self) -> list[str]:
        return [*self.rounds.describe(), f"{statistics.median(self.busy_seconds):.1f} s"]


def sends_to(account: int, workspace: Workspace) -> list[bytes]:
    """The same sends for any account, to as many channels as an account has."""
    chance = random.Random(2)
    paths = [
        messages_path(f"{account_name(account)}/{channel}")
        for channel in workspace.channels_of(INDEXED_ACCOUNT)
    ]
    return [
        load.http_post(
            chance.choice(paths),
            {
                "author_id": str(chance.randrange(AUTHORS)),
                "content": chance.choice(workspace.texts),
            },
        )
        for _ in range(DIFFERENT_REQUESTS)
    ]


def compare(work: str, with_index: Sender, control: Sender, seconds: float) -> None:
    for each in (with_index, control):
        each.client.run(WARM_UP_SECONDS, [load.FLAT_OUT])
        each.settle()

    for _ in range(contest.ROUNDS):
        for each in (with_index, control):
            each.run_round(seconds)

    kept = with_index.rounds.rate / control.rounds.rate
    print_row([work, *with_index.describe(), *control.describe(), f"{kept:.0%}"])


def seconds_until_found(server: Levee, channel: str, word: str) -> float:
    """From the reply to a send until a search of the whole account gives the message."""
    sent = server.call("POST", messages_path(channel), {"author_id": "0", "content": word})
    started = time.monotonic()

    path = search_path(word, account=account_name(INDEXED_ACCOUNT))
    while pages.ids_from_json(server.fetch("GET", path)) != [int(sent["id"])]:
        expect(
            time.monotonic() - started < LONGEST_DELAY_SECONDS, f"{path} never found its message"
        )
        time.sleep(POLL_SECONDS)
    return time.monotonic() - started


def time_new_messages(sender: Sender, workspace: Workspace, seconds: float) -> None:
    chance = random.Random(3)
    channels = workspace.channels_of(INDEXED_ACCOUNT)

    rows = []
    for rate in (0, int(float(f"{sender.rounds.rate / 2:.2g}"))):
        delays: list[float] = []
        end = time.monotonic() + seconds
        sender.client.order(seconds, [rate])
        while not delays or time.monotonic() < end:
            word = "".join(chance.choices(string.ascii_lowercase, k=NEW_WORD_LETTERS))
            channel = workspace.name(chance.choice(channels))
            delays.append(seconds_until_found(sender.server, channel, word) * 1000)
        sender.client.collect()

        figures = [f"{each:,.0f} ms" for each in (statistics.median(delays), max(delays))]
        rows.append([f"{rate:,} sends a second", str(len(delays)), *figures])
    print_table(["Until a new message is found, beside", "Messages", "Median", "Longest"], rows)


def measure(run: Run, workspace: Workspace, server: Levee, control: Levee) -> None:
    """`control` has the same history, and has never been searched."""
    seconds = run.seconds * SHARE_OF_SECONDS
    figures = ["Server CPU", "Busy afterwards"]
    print_header(["Sends to", "A second", *figures, "With nothing indexed", *figures, "Kept"])

    with ExitStack() as stack:

        def connect(to: Levee, requests: list[bytes]) -> load.Client:
            return stack.enter_context(load.connect(load.Lane("http", to.http_port, requests)))

        requests = sends_to(OTHER_ACCOUNT, workspace)
        other = Sender(server, connect(server, requests))
        compare("Another account", other, Sender(control, connect(control, requests)), seconds)

        requests = sends_to(INDEXED_ACCOUNT, workspace)
        indexed = Sender(server, connect(server, requests), [INDEXED_ACCOUNT])
        compare("An indexed account", indexed, Sender(control, connect(control, requests)), seconds)

        print(flush=True)
        time_new_messages(indexed, workspace, seconds)
