"""Memory and the cost of a lease with a million accounts and 1,000 lists of functions."""

import itertools
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from bench import levee, process
from bench.run import Run, expect, print_table

PACKAGES: list[str] = []

FEW_ACCOUNTS = 100
MANY_ACCOUNTS = 1_000_000
LISTED_ACCOUNTS = (10_000, 100_000)
LISTS = 1000

LEASE_SIZES = (1, 100)
LEASE_ROUNDS = 5
PAUSES = 11
LISTINGS = 3


@dataclass
class Side:
    """A server whose accounts have one waiting job each, which every list of functions asks for."""

    server: levee.Levee
    lists: Iterator[list[str]]  # Round and round.
    accounts: int = 0

    def grow_to(self, accounts: int) -> None:
        new = range(self.accounts, accounts)
        self.server.enqueue({"account": f"tenant-{number}", "function": "work"} for number in new)
        self.accounts += len(new)

    def lease(self, size: int) -> Any:
        request = {"functions": next(self.lists), "max_jobs": size}
        return self.server.call("POST", "/v1/jobs/lease", request)["jobs"]

    def replace(self, jobs: Any, size: int) -> None:
        expect(len(jobs) == size, f"a lease gave {len(jobs)} jobs, not {size}")
        self.server.complete(jobs)
        self.server.enqueue({"account": job["account"], "function": "work"} for job in jobs)

    def seconds_to_lease(self, size: int) -> float:
        start = time.perf_counter()
        jobs = self.lease(size)
        seconds = time.perf_counter() - start

        self.replace(jobs, size)
        return seconds

    def seconds_in_server_a_lease(self, size: int, seconds: float) -> float:
        """The mean, by the server's own clock. The client's part would hide a difference."""

        def so_far(part: str) -> float:
            return self.server.metric(f"levee_request_seconds_{part}", operation="LeaseJobs")

        spent, count = so_far("sum"), so_far("count")
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.replace(self.lease(size), size)
        return (so_far("sum") - spent) / (so_far("count") - count)

    def seconds_to_set_paused(self, is_paused: bool) -> float:
        """With the lease that follows, in case the server leaves some of the work to that."""
        start = time.perf_counter()
        self.server.call("PATCH", "/v1/functions/work", {"paused": is_paused})
        jobs = self.lease(1)
        seconds = time.perf_counter() - start

        if is_paused:
            expect(not jobs, "a paused function's job was leased")
        else:
            self.replace(jobs, 1)
        return seconds

    def seconds_to_list(self) -> float:
        start = time.perf_counter()
        page: Any = {"cursor": ""}
        listed = 0
        while "cursor" in page:
            query = urlencode({"limit": 1000, "cursor": page["cursor"]})
            page = self.server.call("GET", f"/v1/accounts?{query}")
            listed += len(page["accounts"])

        expect(listed == self.accounts, f"{listed} accounts of {self.accounts} were listed")
        return time.perf_counter() - start


def measure_listing(run: Run, side: Side) -> None:
    rows = []
    times = []
    for accounts in LISTED_ACCOUNTS:
        side.grow_to(run.scaled(accounts))
        times.append(statistics.median(side.seconds_to_list() for _ in range(LISTINGS)))
        rows.append([f"{side.accounts:,}", f"{times[-1]:.3f} s", f"{times[-1] / times[0]:.1f}"])
    print_table(["Accounts", f"Listing them all, median of {LISTINGS}", "Ratio"], rows)


def compared(name: str, seconds: list[float]) -> list[str]:
    return [name, *(f"{each * 1000:.2f} ms" for each in seconds), f"{seconds[1] / seconds[0]:.2f}"]


def medians(rounds: list[list[float]]) -> list[float]:
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def describe_new_lists(sides: list[Side], lists: int) -> list[list[str]]:
    rounds = [[side.seconds_to_lease(1) for side in sides] for _ in range(lists)]
    longest = [max(times) for times in zip(*rounds, strict=True)]
    return [
        compared(f"The first lease of a new list, median of {lists:,}", medians(rounds)),
        compared("The longest of those", longest),
    ]


def describe_leases(run: Run, sides: list[Side]) -> list[list[str]]:
    seconds = run.seconds / LEASE_ROUNDS / len(sides)
    rows = []
    for size in LEASE_SIZES:
        rounds = [
            [side.seconds_in_server_a_lease(size, seconds) for side in sides]
            for _ in range(LEASE_ROUNDS)
        ]
        rows.append(compared(f"A lease of {size}, inside the server", medians(rounds)))
    return rows


def describe_pauses(sides: list[Side]) -> list[list[str]]:
    pauses, resumptions = [], []
    for _ in range(PAUSES):
        pauses.append([side.seconds_to_set_paused(True) for side in sides])
        resumptions.append([side.seconds_to_set_paused(False) for side in sides])
    return [
        compared("Pausing the function, and a lease", medians(pauses)),
        compared("Resuming it, and a lease", medians(resumptions)),
    ]


def describe_memory(name: str, sides: list[Side]) -> list[str]:
    """An account's part includes what it has added to the store's caches and write buffers."""
    few, many = (process.resident_megabytes(side.server.pid) for side in sides)
    each = (many - few) * 1e6 / (sides[1].accounts - sides[0].accounts)
    return [name, f"{few:,.0f} MB", f"{many:,.0f} MB", f"{each:,.0f} bytes"]


def measure(run: Run) -> None:
    """Alternates the sides, so that a noisy spell hits both."""
    lists = [["work", f"other-{number}"] for number in range(run.scaled(LISTS))]

    with (
        levee.serve("--data", run.folder / "few") as few,
        levee.serve("--data", run.folder / "many") as many,
    ):
        sides = [Side(server, itertools.cycle(lists)) for server in (few, many)]
        sides[0].grow_to(FEW_ACCOUNTS)
        measure_listing(run, sides[1])
        sides[1].grow_to(max(run.scaled(MANY_ACCOUNTS), 2 * FEW_ACCOUNTS))

        memory = [describe_memory("Before any lease", sides)]
        times = describe_new_lists(sides, len(lists))
        memory.append(describe_memory(f"With {len(lists):,} lists", sides))
        times += describe_leases(run, sides) + describe_pauses(sides)
        memory.append(describe_memory("At the end", sides))
        peaks = [f"{process.peak_megabytes(server.pid):,.0f} MB" for server in (few, many)]

    sizes = [f"{side.accounts:,} accounts" for side in sides]
    print_table(["Resident memory", *sizes, "An account"], [*memory, ["Peak", *peaks, ""]])
    print_table(["Time", *sizes, "Ratio"], times)
