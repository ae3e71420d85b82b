"""A user's 200 channels with their last messages and unread counts, while messages arrive."""

import itertools
import json
from collections.abc import Sequence
from contextlib import ExitStack

from bench import contest, corpus, history, levee, load
from bench.chat import filling
from bench.chat.workspace import CHANNELS_A_USER, MOST_UNREAD, Line, Workspace, make_workspace
from bench.contest import Side
from bench.history import History
from bench.peers import postgres
from bench.run import Run
from bench.workloads.messages import Send, levee_sends, postgres_sends

CHANNELS = 2000
PER_CHANNEL = 200
USERS = 500

TABLES = """
CREATE TABLE members (user_id bigint, channel_id bigint, read_id bigint NOT NULL);
CREATE TABLE mentions (user_id bigint, channel_id bigint, message_id bigint);"""

# Each count is then a scan of an index alone.
INDEXES = """
ALTER TABLE messages ADD PRIMARY KEY (channel_id, id) INCLUDE (author_id);
ALTER TABLE members ADD PRIMARY KEY (user_id, channel_id);
ALTER TABLE mentions ADD PRIMARY KEY (user_id, channel_id, message_id);"""

# A channel that has been read to its end costs one lookup, and no counting.
SIDEBAR = f"""
SELECT member.channel_id, member.read_id, last.id, last.author_id, last.content,
    CASE WHEN last.id > member.read_id THEN (
        SELECT count(*) FROM (
            SELECT FROM messages
            WHERE channel_id = member.channel_id AND id > member.read_id AND author_id <> $1
            ORDER BY id LIMIT {MOST_UNREAD}) AS unread
    ) ELSE 0 END,
    CASE WHEN last.id > member.read_id THEN (
        SELECT count(*) FROM (
            SELECT FROM mentions
            WHERE user_id = $1 AND channel_id = member.channel_id AND message_id > member.read_id
            LIMIT {MOST_UNREAD}) AS mentioning
    ) ELSE 0 END
FROM members AS member
LEFT JOIN LATERAL (
    SELECT id, author_id, content FROM messages
    WHERE channel_id = member.channel_id ORDER BY id DESC LIMIT 1) AS last ON true
WHERE member.user_id = $1
ORDER BY last.id DESC NULLS LAST LIMIT {CHANNELS_A_USER}"""


def lines_from_json(answer: bytes) -> list[Line]:
    return [
        Line(
            channel=int(each["id"]),
            read_id=int(each["read_id"]),
            last_id=int(each["last_message"]["id"]),
            last_author=int(each["last_message"]["author_id"]),
            last_text=each["last_message"]["content"],
            unread=each["unread"],
            mentions=each["mentions"],
        )
        for each in json.loads(answer)["channels"]
    ]


def lines_from_postgres(answer: bytes) -> list[Line]:
    return [
        Line(
            channel=int.from_bytes(channel),
            read_id=int.from_bytes(read_id),
            last_id=int.from_bytes(last_id),
            last_author=int.from_bytes(author),
            last_text=text.decode(),
            unread=int.from_bytes(unread),
            mentions=int.from_bytes(mentions),
        )
        for channel, read_id, last_id, author, text, unread, mentions in postgres.decode_rows(
            answer
        )
    ]


def fill_levee(server: levee.Levee, team: Workspace) -> None:
    messages = (
        {
            "channel_id": str(each.channel),
            "id": str(each.id),
            "author_id": str(each.author),
            "content": each.text,
            "mentions": [str(user) for user in each.mentions],
        }
        for each in itertools.chain.from_iterable(team.messages)
    )
    filling.import_messages(server, messages)

    for channel, users in enumerate(team.members):
        members = [{"id": str(user), "read_id": str(team.read_id(user, channel))} for user in users]
        filling.import_members(server, channel, members)


def fill_postgres(run: Run, server: postgres.Postgres, team: Workspace) -> None:
    messages = sorted(itertools.chain.from_iterable(team.messages), key=lambda each: each.id)
    contents: dict[str, Sequence[Sequence[object]]] = {
        "messages (channel_id, id, author_id, content)": [
            (each.channel, each.id, each.author, each.text) for each in messages
        ],
        "members": [
            (user, channel, team.read_id(user, channel))
            for user, channels in enumerate(team.markers)
            for channel in sorted(channels)
        ],
        "mentions": [(user, each.channel, each.id) for each in messages for user in each.mentions],
    }
    copies = [
        filling.copy_statement(run.folder / f"{number}.csv", target, rows)
        for number, (target, rows) in enumerate(contents.items())
    ]
    server.sql(history.TABLE + TABLES + "".join(copies) + INDEXES)
    history.settle(server)


def levee_side(server: levee.Levee, team: Workspace, sends: Sequence[Send]) -> Side:
    reads = load.Lane(
        "http",
        server.http_port,
        [load.http_get(f"/v1/users/{user}/channels") for user in range(len(team.markers))],
        lambda user, answer: team.is_sidebar_of(user, lines_from_json(answer)),
    )
    return Side("Levee", server.pid, reads, levee_sends(server, sends, 1))


def postgres_side(server: postgres.Postgres, team: Workspace, sends: Sequence[Send]) -> Side:
    reads = load.Lane(
        "postgres",
        server.port,
        [postgres.execute(user) for user in range(len(team.markers))],
        lambda user, answer: team.is_sidebar_of(user, lines_from_postgres(answer)),
        postgres.prepare(SIDEBAR),
    )
    return Side("PostgreSQL", server.pid, reads, postgres_sends(server, sends, 1))


def measure(run: Run) -> None:
    channels = max(CHANNELS_A_USER, run.scaled(CHANNELS))
    past = History(corpus.load_texts(run.corpus), channels, PER_CHANNEL)
    team = make_workspace(past, run.scaled(USERS))

    # More than the contest can use, because a send that came round again would spoil the checks.
    most_seconds = contest.WARM_UP_SECONDS + 2 * contest.ROUNDS * run.seconds
    live = itertools.islice(team.live_sends(), most_seconds * contest.WRITES_A_SECOND)
    sends = [Send(*each) for each in live]

    with ExitStack() as stack:
        ours = stack.enter_context(levee.serve("--data", run.folder / "levee"))
        fill_levee(ours, team)
        sides = [levee_side(ours, team, sends)]

        if run.has_peers:
            peer = stack.enter_context(postgres.serve(run.folder))
            fill_postgres(run, peer, team)
            sides.append(postgres_side(peer, team, sends))

        contest.hold(run, f"Sidebar of {CHANNELS_A_USER} channels", sides)
