"""The newest messages that match a query."""

import dataclasses
import statistics
from collections.abc import Sequence
from contextlib import ExitStack

from bench import contest, load, pages
from bench.contest import Contestant, Side
from bench.levee import Levee
from bench.peers.postgres import Postgres
from bench.run import Lead, Run, print_header, print_row
from bench.search import table
from bench.search.queries import Row, Search
from bench.search.workspace import LIMIT, Workspace, account_name, search_path

CONNECTIONS = 8  # Enough to keep a core busy, and few enough that slow searches don't pile up.
SHARE_OF_SECONDS = 0.2
TRIALS = 2
TRIAL_SECONDS = 0.5


def levee_lane(server: Levee, workspace: Workspace, row: Row) -> load.Lane:
    def request(search: Search) -> bytes:
        words = " ".join(search.query)
        text = f'"{words}"' if len(search.query) > 1 else words
        name = workspace.name if row.scope == "channel" else account_name
        return load.http_get(search_path(text, **{row.scope: name(search.place)}))

    return load.Lane(
        "http",
        server.http_port,
        [request(search) for search in row.searches],
        lambda request, answer: pages.ids_from_json(answer) == row.searches[request].ids,
        connections=CONNECTIONS,
    )


def fastest_plan(peer: Postgres, row: Row) -> str:
    """Tries the plans in turns. A search that reaches the statement timeout only costs its time."""
    lanes = {
        plan: dataclasses.replace(table.lane(peer, row, plan, connections=1), may_fail=True)
        for plan in table.PLANS
    }
    rates = dict.fromkeys(lanes, 0.0)
    for _ in range(TRIALS):
        for plan, lane in lanes.items():
            with load.connect(lane) as client:
                [tally] = client.run(TRIAL_SECONDS, [load.FLAT_OUT])
            rates[plan] = max(rates[plan], tally.rate)
    return max(rates, key=rates.__getitem__)


def take_turns(sides: Sequence[Side], seconds: float) -> list[contest.Rounds]:
    with ExitStack() as stack:
        contestants = [
            Contestant(side, stack.enter_context(load.connect(side.lane))) for side in sides
        ]
        for each in contestants:
            each.run(seconds, load.FLAT_OUT)

        for _ in range(contest.ROUNDS):
            for each in contestants:
                each.run_flat_out(seconds)
    return [each.rounds for each in contestants]


def measure(
    run: Run, workspace: Workspace, rows: Sequence[Row], server: Levee, peer: Postgres | None
) -> None:
    seconds = run.seconds * SHARE_OF_SECONDS
    header = [f"The newest {LIMIT}", "Found", "Levee, a second", "Server CPU"]
    print_header(header + ["PostgreSQL, a second", "Server CPU", "Its plan", "Ratio"] * bool(peer))

    for row in rows:
        cells = [row.name, f"{statistics.mean(len(each.ids) for each in row.searches):.1f}"]
        our_side = Side("Levee", server.pid, levee_lane(server, workspace, row))
        if peer is None:
            [ours] = take_turns([our_side], seconds)
            print_row([*cells, *ours.describe()])
            continue

        plan = fastest_plan(peer, row)
        their_side = Side("PostgreSQL", peer.pid, table.lane(peer, row, plan, CONNECTIONS))
        ours, theirs = take_turns([our_side, their_side], seconds)

        ratio = ours.rate / theirs.rate
        print_row([*cells, *ours.describe(), *theirs.describe(), plan, f"{ratio:.2f}"])
        run.leads.append(Lead(row.name, "PostgreSQL", ratio))
    print(flush=True)
