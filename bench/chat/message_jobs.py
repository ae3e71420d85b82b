"""A send that carries one job, against one transaction that inserts both."""

import json
import random
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from bench import contest, corpus, history, levee, load, process
from bench.history import AUTHORS
from bench.peers import postgres
from bench.run import Run, expect, print_table
from bench.workloads.messages import CHANNELS, DIFFERENT_REQUESTS, Send, path

FUNCTION = "notify"
PAYLOAD = {"kind": "push", "preview": "x" * 170}
CHECKED_JOBS = 100

POLL_SECONDS = 0.01
LONGEST_RELAY_SECONDS = 60
SETTLING_SECONDS = 1.5  # Levee clears a channel's outbox about a second after the queue took it.

# As small as a queue's table gets: a key, and the one index by which workers find jobs.
JOBS = """
CREATE TABLE jobs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    function text NOT NULL,
    run_at timestamptz NOT NULL DEFAULT now(),
    attempt integer NOT NULL DEFAULT 1,
    leased_until timestamptz,
    channel_id bigint,
    message_id bigint,
    payload jsonb NOT NULL);
CREATE INDEX ON jobs (function, run_at) WHERE leased_until IS NULL;"""

# One statement, so the transaction takes one round trip.
SEND_WITH_JOB = """
WITH sent AS (
    INSERT INTO messages (channel_id, author_id, content) VALUES ($1, $2, $3)
    RETURNING channel_id, id)
INSERT INTO jobs (function, channel_id, message_id, payload) SELECT $4, channel_id, id, $5 FROM sent
RETURNING message_id"""


@dataclass(frozen=True)
class Side:
    name: str
    pid: int
    lane: load.Lane
    count_jobs: Callable[[], int]  # That workers could take now.
    relays: bool  # Whether a job reaches the queue only after its send's reply.


@dataclass
class Contestant:
    side: Side
    client: load.Client
    sent: int = 0
    rounds: contest.Rounds = field(default_factory=contest.Rounds)
    longest_lag: float = 0  # In seconds, from a round's last reply until its last job is queued.

    def wait_for_jobs(self) -> None:
        deadline = time.monotonic() + LONGEST_RELAY_SECONDS
        while self.side.count_jobs() < self.sent and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)

    def send(self, seconds: float, rounds: contest.Rounds) -> float:
        """Adds a round, and returns its lag."""
        started, cpu_before = time.monotonic(), process.cpu_seconds(self.side.pid)
        [tally] = self.client.run(seconds, [load.FLAT_OUT])
        self.sent += tally.count

        lag = 0.0
        if self.side.relays:
            self.wait_for_jobs()
            lag = time.monotonic() - started - tally.seconds
            time.sleep(SETTLING_SECONDS)
        cpu_seconds = process.cpu_seconds(self.side.pid) - cpu_before
        rounds.add(tally.count, tally.seconds + lag, cpu_seconds)

        jobs = self.side.count_jobs()
        expect(jobs == self.sent, f"{self.side.name} has {jobs} jobs for {self.sent} sends")
        return lag

    def warm_up(self) -> None:
        self.send(contest.WARM_UP_SECONDS, contest.Rounds())

    def run_round(self, seconds: float) -> None:
        self.longest_lag = max(self.longest_lag, self.send(seconds, self.rounds))

    def describe(self) -> list[str]:
        lag = f"{self.longest_lag * 1000:,.0f} ms" if self.side.relays else ""
        return [self.side.name, *self.rounds.describe(), lag]


def levee_side(server: levee.Levee, sends: Sequence[Send]) -> Side:
    def count_jobs() -> int:
        return int(server.call("GET", "/v1/accounts/default")["counts"]["ready"])

    jobs = [{"function": FUNCTION, "payload": PAYLOAD}]
    requests = [
        load.http_post(
            path(send.channel), {"author_id": str(send.author), "content": send.text, "jobs": jobs}
        )
        for send in sends
    ]
    lane = load.Lane(
        "http",
        server.http_port,
        requests,
        lambda request, answer: json.loads(answer)["content"] == sends[request].text,
    )
    return Side("Levee", server.pid, lane, count_jobs, relays=True)


def postgres_side(server: postgres.Postgres, sends: Sequence[Send]) -> Side:
    def count_jobs() -> int:
        return int(server.sql("SELECT count(*) FROM jobs"))

    payload = json.dumps(PAYLOAD)
    lane = load.Lane(
        "postgres",
        server.port,
        [
            postgres.execute(send.channel, send.author, send.text, FUNCTION, payload)
            for send in sends
        ],
        lambda _, answer: len(postgres.decode_rows(answer)) == 1,
        postgres.prepare(SEND_WITH_JOB),
    )
    return Side("PostgreSQL", server.pid, lane, count_jobs, relays=False)


def check_leased_jobs(server: levee.Levee) -> None:
    """A worker gets the payload, and can read the job's message."""
    lease = {"functions": [FUNCTION], "max_jobs": CHECKED_JOBS}
    jobs = server.call("POST", "/v1/jobs/lease", lease)["jobs"]
    expect(len(jobs) > 0, "no job could be leased")

    for job in jobs:
        expect(job["payload"] == PAYLOAD and "message" in job, f"a wrong job: {job}")
        server.fetch("GET", f"{path(job['message']['channel_id'])}/{job['message']['id']}")


def hold(run: Run, sides: Sequence[Side]) -> None:
    with ExitStack() as stack:
        contestants = []
        for side in sides:
            contestants.append(Contestant(side, stack.enter_context(load.connect(side.lane))))
            contestants[-1].warm_up()

        for _ in range(contest.ROUNDS):
            for each in contestants:
                each.run_round(run.seconds)

    work = "Send with one job"
    rows = contest.with_ratios(run, work, [(each.rounds, each.describe()) for each in contestants])
    print_table([work, "A second", "Server CPU", "Longest wait for the last job", "Ratio"], rows)


def measure(run: Run) -> None:
    chance = random.Random(2)
    texts, channels = corpus.load_texts(run.corpus), run.scaled(CHANNELS)
    sends = [
        Send(chance.randrange(channels), chance.randrange(AUTHORS), chance.choice(texts))
        for _ in range(DIFFERENT_REQUESTS)
    ]

    with ExitStack() as stack:
        ours = stack.enter_context(levee.serve("--data", run.folder / "levee"))
        sides = [levee_side(ours, sends)]

        if run.has_peers:
            peer = stack.enter_context(postgres.serve(run.folder))
            peer.sql(history.TABLE + history.INDEX + JOBS)
            sides.append(postgres_side(peer, sends))

        hold(run, sides)
        check_leased_jobs(ours)
