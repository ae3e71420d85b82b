"""./x bench [WORKLOAD...]"""

import argparse
import importlib
import pkgutil
import signal
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from bench import levee, plot, workloads
from bench.run import Build, Lead, Run, Tail


def find_workloads() -> dict[str, ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(workloads.__path__)]
    return {name: importlib.import_module(f"bench.workloads.{name}") for name in names}


def packages_of(workload: ModuleType, options: argparse.Namespace) -> list[str]:
    extra = workload.extra_packages(options) if hasattr(workload, "extra_packages") else []
    return [*workload.PACKAGES, *extra]


def make_parser(known: dict[str, ModuleType]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="./x bench",
        add_help=False,  # Its text would be taken for a list of packages.
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="workloads:\n"
        + "\n".join(
            f"  {name:14}{str(each.__doc__).splitlines()[0]}" for name, each in known.items()
        ),
    )
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="by default, all of them")
    parser.add_argument("--seconds", type=int, default=10, help="the length of each timed run")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the amount of data")
    parser.add_argument("--corpus", type=Path, help="JSON Lines whose `content` is the text to use")
    parser.add_argument("--alone", action="store_true", help="where it can, leave the peers out")
    parser.add_argument(
        "--baseline",
        type=Path,
        action="append",
        default=[],
        metavar="BINARY",
        help="another build of Levee: a side in messages, jobs, worker and isolation; repeatable",
    )
    parser.add_argument("--plot", type=Path, help="draw the results into this .svg or .png")
    parser.add_argument("-h", "--help", action="store_true", help="show this")
    parser.add_argument("--list-packages", action="store_true", help=argparse.SUPPRESS)

    for name, workload in known.items():
        if hasattr(workload, "add_flags"):
            workload.add_flags(parser.add_argument_group(f"options of {name}"))
    return parser


def main() -> None:
    known = find_workloads()
    parser = make_parser(known)
    arguments = parser.parse_args()

    if unknown := [name for name in arguments.workloads if name not in known]:
        parser.error(f"no workload is called {unknown[0]}; there are {', '.join(known)}")
    chosen = [known[name] for name in arguments.workloads or known]

    if arguments.list_packages:
        packages = [package for each in chosen for package in packages_of(each, arguments)]
        print(*([] if arguments.help else packages))
        return
    if arguments.help:
        parser.print_help()
        return

    if missing := [path for path in arguments.baseline if not path.is_file()]:
        parser.error(f"--baseline: {missing[0]} is not a file")
    baselines = [Build(str(path), path.absolute()) for path in arguments.baseline]

    # As an exception, so that the servers are stopped on the way out.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    leads: list[Lead] = []
    tails: list[Tail] = []
    for workload in chosen:
        with tempfile.TemporaryDirectory(prefix="levee-bench-") as folder:
            run = Run(
                folder=Path(folder),
                seconds=arguments.seconds,
                scale=arguments.scale,
                corpus=arguments.corpus,
                has_peers=not arguments.alone,
                builds=[Build("Levee", levee.BINARY), *baselines],
                options=arguments,
                leads=leads,
                tails=tails,
            )
            workload.measure(run)

    if arguments.plot:
        plot.draw(leads, tails, arguments.plot)


if __name__ == "__main__":
    main()
