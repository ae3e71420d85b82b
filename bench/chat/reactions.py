"""A crowd reacts to one message while its page is read, beside two quiet channels."""

import functools
import statistics
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from bench import contest, corpus, history, levee, load, pages, process
from bench.chat import filling
from bench.history import PAGE, History
from bench.peers import postgres
from bench.run import Lead, Run, expect, print_table
from bench.workloads.messages import Send, levee_sends, path, postgres_sends

CHANNELS = 200
PER_CHANNEL = 200
QUIET_READ_CHANNEL, QUIET_SEND_CHANNEL, HOT_CHANNEL, SECOND_HOT_CHANNEL = range(4)
EMOJI = "tada"

PAGES_A_SECOND = 2000
PAGE_CONNECTIONS = 16
QUIET_READS_A_SECOND = 200
QUIET_SENDS_A_SECOND = 100
QUIET_CONNECTIONS = 4
WARM_UP_SECONDS = 1

# The rates of the lanes, in the order of `Side.lanes`.
STORM = [load.FLAT_OUT, PAGES_A_SECOND, QUIET_READS_A_SECOND, QUIET_SENDS_A_SECOND]
CALM = [0, 0, QUIET_READS_A_SECOND, QUIET_SENDS_A_SECOND]

# A repeated reaction writes nothing. So each side has users enough for this rate, and none repeats.
LEVEE_TOP_RATE = 150_000
POSTGRES_TOP_RATE = 50_000

# A count row stays locked until its commit is synced. Spreading the count over slots lets several
# reactions share a sync, and costs each page a sum.
SLOTS = 64
TABLES = """
CREATE TABLE reactions (
    channel_id bigint, message_id bigint, emoji text, user_id bigint,
    PRIMARY KEY (channel_id, message_id, emoji, user_id));
CREATE TABLE reaction_counts (
    channel_id bigint, message_id bigint, emoji text, slot integer, count bigint NOT NULL,
    PRIMARY KEY (channel_id, message_id, emoji, slot)) WITH (fillfactor = 50);"""

# A foreign key would have every reaction lock the message's row.
REACT = """
WITH added AS (
    INSERT INTO reactions
    SELECT channel_id, id, $3, $4 FROM messages WHERE channel_id = $1 AND id = $2
    ON CONFLICT DO NOTHING RETURNING channel_id, message_id, emoji)
INSERT INTO reaction_counts SELECT channel_id, message_id, emoji, $5, 1 FROM added
ON CONFLICT (channel_id, message_id, emoji, slot) DO UPDATE SET count = reaction_counts.count + 1"""

# One range of the counts serves the whole page.
PAGE_WITH_COUNTS = f"""
WITH page AS (SELECT * FROM messages WHERE channel_id = $1 ORDER BY id DESC LIMIT {PAGE})
SELECT page.*, counts.emoji, counts.count FROM page
LEFT JOIN (
    SELECT message_id, emoji, sum(count)::bigint AS count FROM reaction_counts
    WHERE channel_id = $1 AND message_id >= (SELECT min(id) FROM page)
    GROUP BY message_id, emoji) AS counts ON counts.message_id = page.id
ORDER BY page.id DESC"""


@dataclass(frozen=True)
class Side:
    name: str
    pid: int
    lanes: Sequence[load.Lane]  # Reactions, the hot page, quiet reads and quiet sends.
    shown_count: Callable[[], int]  # Of the reactions, on the hot page.
    store_reads: Callable[[], float] | None = None  # So far, if the side shares pages.


@dataclass
class Contestant:
    side: Side
    client: load.Client
    users: int = 0  # Who have reacted.
    rounds: contest.Rounds = field(default_factory=contest.Rounds)
    storms: list[list[load.Tally]] = field(default_factory=list)
    calms: list[list[load.Tally]] = field(default_factory=list)
    store_reads: float = 0  # During the storms.

    def storm(self, seconds: float) -> list[load.Tally]:
        tallies = self.client.run(seconds, STORM)
        self.users += tallies[0].count
        expect(self.users <= len(self.side.lanes[0].requests), f"{self.side.name} ran out of users")
        return tallies

    def run_round(self, seconds: float) -> None:
        self.calms.append(self.client.run(seconds / 2, CALM))

        count_reads = self.side.store_reads or (lambda: 0)
        reads_before, cpu_before = count_reads(), process.cpu_seconds(self.side.pid)
        self.storms.append(self.storm(seconds))
        cpu_seconds = process.cpu_seconds(self.side.pid) - cpu_before
        self.store_reads += count_reads() - reads_before

        reactions = self.storms[-1][0]
        self.rounds.add(reactions.count, reactions.seconds, cpu_seconds)

        shown = self.side.shown_count()
        expect(shown == self.users, f"{self.side.name} counts {shown} of {self.users} reactions")

    def describe_bystanders(self) -> list[str]:
        _, hot_pages, reads, sends = zip(*self.storms, strict=True)
        _, _, calm_reads, calm_sends = zip(*self.calms, strict=True)
        reads_a_page = self.store_reads / sum(each.count for each in hot_pages)
        return [
            self.side.name,
            median_p99(hot_pages),
            f"{reads_a_page:.2f}" if self.side.store_reads else "",
            f"{median_p99(reads)} ({median_p99(calm_reads)})",
            f"{median_p99(sends)} ({median_p99(calm_sends)})",
        ]


def median_p99(tallies: Sequence[load.Tally]) -> str:
    return f"{statistics.median(each.p99_ms for each in tallies):.2f} ms"


def users_for(run: Run, top_rate: int) -> range:
    return range(top_rate * (WARM_UP_SECONDS + contest.ROUNDS * run.seconds))


def quiet_sends(past: History) -> list[Send]:
    return [Send(QUIET_SEND_CHANNEL, 1, text) for text in past.texts[:PAGE]]


def levee_side(run: Run, server: levee.Levee, past: History) -> Side:
    def page_reads(channel: int, connections: int) -> load.Lane:
        texts = past.page_before(channel, PER_CHANNEL)
        return load.Lane(
            "http",
            server.http_port,
            [load.http_get(path(channel))],
            lambda _, answer: pages.from_json(answer) == texts,
            connections=connections,
        )

    def shown_count() -> int:
        [reaction] = server.call("GET", path(HOT_CHANNEL))["messages"][0]["reactions"]
        return int(reaction["count"])

    reactors = f"{path(HOT_CHANNEL)}/{past.id(HOT_CHANNEL, PER_CHANNEL - 1)}/reactions/{EMOJI}"
    requests = [
        f"PUT {reactors}/{user} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 0\r\n\r\n".encode()
        for user in users_for(run, LEVEE_TOP_RATE)
    ]
    lanes = [
        load.Lane("http", server.http_port, requests),
        page_reads(HOT_CHANNEL, PAGE_CONNECTIONS),
        page_reads(QUIET_READ_CHANNEL, QUIET_CONNECTIONS),
        levee_sends(server, quiet_sends(past), QUIET_CONNECTIONS),
    ]
    store_reads = functools.partial(server.metric, "levee_store_reads_total")
    return Side("Levee", server.pid, lanes, shown_count, store_reads)


def postgres_side(run: Run, server: postgres.Postgres, past: History, hot: int, slots: int) -> Side:
    def page_reads(channel: int, connections: int) -> load.Lane:
        texts = past.page_before(channel, PER_CHANNEL)
        return load.Lane(
            "postgres",
            server.port,
            [postgres.execute(channel)],
            lambda _, answer: pages.from_postgres(answer) == texts,
            postgres.prepare(PAGE_WITH_COUNTS),
            connections,
        )

    def shown_count() -> int:
        page = PAGE_WITH_COUNTS.replace("$1", str(hot))
        return int(server.sql(f"SELECT count FROM ({page}) AS page ORDER BY id DESC LIMIT 1"))

    message = past.id(hot, PER_CHANNEL - 1)
    requests = [
        postgres.execute(hot, message, EMOJI, user, user % slots)
        for user in users_for(run, POSTGRES_TOP_RATE)
    ]
    lanes = [
        load.Lane("postgres", server.port, requests, None, postgres.prepare(REACT)),
        page_reads(hot, PAGE_CONNECTIONS),
        page_reads(QUIET_READ_CHANNEL, QUIET_CONNECTIONS),
        postgres_sends(server, quiet_sends(past), QUIET_CONNECTIONS),
    ]
    name = "PostgreSQL" if slots == 1 else f"PostgreSQL, {slots} count rows"
    return Side(name, server.pid, lanes, shown_count)


def hold(run: Run, sides: Sequence[Side]) -> None:
    with ExitStack() as stack:
        contestants = []
        for side in sides:
            contestants.append(Contestant(side, stack.enter_context(load.connect(*side.lanes))))
            contestants[-1].storm(WARM_UP_SECONDS)

        for _ in range(contest.ROUNDS):
            for each in contestants:
                each.run_round(run.seconds)

    work = "Reactions to one message"
    rows = []
    for each in contestants:
        ratio = contestants[0].rounds.rate / each.rounds.rate
        is_peer = each is not contestants[0]
        rows.append([each.side.name, *each.rounds.describe(), f"{each.users:,}"])
        rows[-1].append(f"{ratio:.2f}" if is_peer else "")
        if is_peer:
            run.leads.append(Lead(work, each.side.name, ratio))
    print_table([work, "A second", "Server CPU", "Users", "Ratio"], rows)

    header = ["Meanwhile", "The page's p99", "Store reads a page"]
    header += ["A quiet read's p99 (idle)", "A quiet send's p99 (idle)"]
    print_table(header, [each.describe_bystanders() for each in contestants])


def measure(run: Run) -> None:
    past = History(corpus.load_texts(run.corpus), CHANNELS, PER_CHANNEL)

    with ExitStack() as stack:
        ours = stack.enter_context(levee.serve("--data", run.folder / "levee"))
        messages = (
            {"channel_id": str(channel), "id": str(id_), "author_id": str(author), "content": text}
            for channel, id_, author, text in past.rows(past.texts)
        )
        filling.import_messages(ours, messages)
        sides = [levee_side(run, ours, past)]

        if run.has_peers:
            peer = stack.enter_context(postgres.serve(run.folder))
            copy = history.COPY.format(past.write_csv(run.folder / "history.csv"))
            peer.sql(history.TABLE + copy + history.INDEX)
            history.settle(peer)
            peer.sql(TABLES)  # Analyzed while empty, they would be scanned without their indexes.
            sides.append(postgres_side(run, peer, past, HOT_CHANNEL, slots=1))
            sides.append(postgres_side(run, peer, past, SECOND_HOT_CHANNEL, SLOTS))

        hold(run, sides)
