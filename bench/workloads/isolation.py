"""A quiet tenant's latency while another floods, beside an idle server, PostgreSQL and Redis."""

import argparse
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import nullcontext

from bench.isolation import report
from bench.isolation.calls import PROTOCOLS
from bench.isolation.material import Material
from bench.isolation.peers import PEERS
from bench.isolation.rows import ROWS, Row
from bench.isolation.trial import LeveeTrial, Outcome, PeerTrial, Trial
from bench.run import Run, allow_many_connections, print_header, print_row
from scripts import cassandra
from scripts.cassandra.cluster import temporary_cluster

PACKAGES = ["postgresql", "redis-server"]


def some_of(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.split(",")
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return names

    return parse


def add_flags(flags: argparse._ArgumentGroup) -> None:
    flags.add_argument(
        "--rows",
        type=some_of(ROWS),
        default=[name for name, row in ROWS.items() if not row.is_on_cassandra],
        help=f"with commas between: {', '.join(ROWS)}; by default, all but the last",
    )
    flags.add_argument(
        "--protocols",
        type=some_of(PROTOCOLS),
        default=list(PROTOCOLS),
        help="http, grpc, or by default http,grpc",
    )
    flags.add_argument("--rounds", type=int, default=1, help="how often the sides take turns")
    flags.add_argument("--no-probes", action="store_true", help="measure only the flooder")


def extra_packages(options: argparse.Namespace) -> Sequence[str]:
    return cassandra.PACKAGES if any(ROWS[name].is_on_cassandra for name in options.rows) else []


def contests(row: Row, material: Material) -> Iterator[list[Trial]]:
    """For each protocol, the trials that take turns. The peers join the last."""
    run = material.run
    protocols = run.options.protocols if row.has_protocol else run.options.protocols[:1]

    with temporary_cluster() if row.is_on_cassandra else nullcontext() as cluster:
        for protocol in protocols:
            trials: list[Trial] = [
                LeveeTrial(row, material, build, PROTOCOLS[protocol], cluster)
                for build in run.builds
            ]
            if run.has_peers and row.of_peer and protocol == protocols[-1]:
                trials += [PeerTrial(row, material, peer) for peer in PEERS]
            yield trials


def take_turns(run: Run, trials: Sequence[Trial]) -> list[str]:
    """Prints each row as soon as it is known. Returns the causes of failures."""
    has_probes = not run.options.no_probes
    outcomes: list[list[Outcome]] = [[] for _ in trials]
    causes = []

    for _ in range(max(1, run.options.rounds)):
        for trial, rounds in zip(trials, outcomes, strict=True):
            rounds.append(trial.hold(has_probes=has_probes))
            causes += report.causes(trial, rounds[-1])
            if has_probes:
                print_row(report.probed_row(trial, rounds[-1]))

    for trial, rounds in zip(trials, outcomes, strict=True):
        run.tails.extend(report.tails(trial, rounds))
        if not has_probes:
            print_row(report.alone_row(trial, rounds, ours=outcomes[0]))
    return causes


def measure(run: Run) -> None:
    allow_many_connections()
    material = Material(run)
    is_alone = run.options.no_probes
    rows = [ROWS[name] for name in run.options.rows if not (is_alone and name == "nothing")]

    print_header(report.ALONE_HEADER if is_alone else report.PROBED_HEADER)
    causes = []
    for row in rows:
        for trials in contests(row, material):
            causes += take_turns(run, trials)
    print("", *dict.fromkeys(causes), sep="\n", flush=True)
