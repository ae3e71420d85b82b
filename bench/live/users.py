"""The memory that a server needs for each user who follows all their channels."""

import random
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPResponse

from bench import levee, process
from bench.chat import filling
from bench.chat.workspace import CHANNELS_A_USER
from bench.live import stream
from bench.run import CORES, Run, expect, print_table

USERS = 5000
CHANNELS = 10_000
CHANNELS_SENT_TO = 500
IMPORTS_AT_ONCE = 8

Memberships = Sequence[Sequence[int]]  # Each user's channels.


def store(server: levee.Levee, memberships: Memberships) -> None:
    members = defaultdict(list)
    for user, channels in enumerate(memberships):
        for channel in channels:
            members[channel].append(user)

    def store_channel(channel: int) -> None:
        filling.import_members(server, channel, ({"id": str(user)} for user in members[channel]))

    with ThreadPoolExecutor(IMPORTS_AT_ONCE) as pool:
        list(pool.map(store_channel, members))


def read_sidebars(server: levee.Levee, memberships: Memberships) -> None:
    for user, channels in enumerate(memberships):
        lines = server.call("GET", f"/v1/users/{user}/channels")["channels"]
        listed = sorted(int(line["id"]) for line in lines)
        expect(listed == sorted(channels), f"user {user} has the wrong channels")


def check_sends(
    server: levee.Levee, memberships: Memberships, streams: Sequence[HTTPResponse]
) -> int:
    """Sends to some channels, and returns how many deliveries their members got."""
    for channel in range(CHANNELS_SENT_TO):
        message = {"author_id": "sender", "content": f"For {channel}"}
        server.fetch("POST", f"/v1/channels/{channel}/messages", message)

    deliveries = 0
    for user, channels in enumerate(memberships):
        wanted = {(str(each), f"For {each}") for each in channels if each < CHANNELS_SENT_TO}
        events = [stream.next_sent(streams[user]) for _ in wanted]
        got = {(event["channel_id"], event["message"]["content"]) for event in events}
        expect(got == wanted, f"user {user} got {got} instead of {wanted}")
        deliveries += len(events)
    return deliveries


def measure(run: Run) -> None:
    users = run.scaled(USERS)
    channels = range(max(CHANNELS_SENT_TO, run.scaled(CHANNELS)))
    chance = random.Random(1)
    memberships = [chance.sample(channels, CHANNELS_A_USER) for _ in range(users)]

    # A server of its own, so that the listeners can't reuse memory that this leaves free.
    flags = ["--data", run.folder / "users", "--max-streams", 4 * users]
    with levee.serve(*flags, cores=CORES) as server:
        store(server, memberships)

    with levee.serve(*flags) as server, ExitStack() as stack:
        read_sidebars(server, memberships)
        baseline = process.resident_megabytes(server.pid)
        rows = [["No listeners", f"{baseline:,.0f} MB", ""]]

        def add_row(state: str) -> None:
            megabytes = process.resident_megabytes(server.pid)
            kibibytes_each = (megabytes - baseline) * 1e6 / 1024 / users
            rows.append([state, f"{megabytes:,.0f} MB", f"{kibibytes_each:.1f} KiB"])

        streams = [
            stack.enter_context(stream.listen(server, f"user={user}")) for user in range(users)
        ]
        add_row("All listening")
        add_row(f"After {check_sends(server, memberships, streams):,} deliveries")

    print_table([f"{users:,} users of {CHANNELS_A_USER} channels", "Resident", "A user"], rows)
