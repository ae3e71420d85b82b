"""How late a quiet account's expired job comes back, behind a million expiring leases."""

import itertools
import json
import statistics
import time
from datetime import datetime

from bench import levee
from bench.run import Run, expect, print_table

PACKAGES: list[str] = []

FLOOD = 1_000_000
QUIET_JOBS = 21
QUIET_PERIODS = 0.2  # The quiet leases expire evenly over this part of --seconds.

# Leasing the flood must end before its first lease expires, and takes longer than enqueuing it.
LEASING_OVER_ENQUEUING = 3
MARGIN_SECONDS = 2
WAIT_MS = 300_000


def lease_until(server: levee.Levee, function: str, count: int, expiry: float) -> bytes:
    lease_ms = round((expiry - time.time()) * 1000)
    expect(lease_ms > 0, "the leases began to expire before all were granted")
    request = {"functions": [function], "max_jobs": count, "lease_ms": lease_ms}
    return server.fetch("POST", "/v1/jobs/lease", request)


def hold_flood(server: levee.Levee, jobs: int) -> float:
    """Leases that many jobs of one account until the same moment, and gives that moment."""
    start = time.time()
    server.enqueue(itertools.repeat({"account": "noisy", "function": "flood"}, jobs))
    expiry = time.time() + LEASING_OVER_ENQUEUING * (time.time() - start) + MARGIN_SECONDS

    while jobs > 0:
        leased = lease_until(server, "flood", levee.LARGEST_BATCH, expiry).count(b'"lease":')
        expect(leased > 0, "the flood ran out")
        jobs -= leased
    return expiry


def hold_quiet_jobs(server: levee.Levee, after: float, seconds: float) -> dict[str, float]:
    """Gives the time at which each job's lease expires, by the job's ID."""
    server.enqueue([{"account": "quiet", "function": "quiet"}] * QUIET_JOBS)

    expiries = {}
    for number in range(1, QUIET_JOBS + 1):
        reply = lease_until(server, "quiet", 1, after + seconds * number / QUIET_JOBS)
        (job,) = json.loads(reply)["jobs"]
        expiries[job["id"]] = datetime.fromisoformat(job["lease_expires_at"]).timestamp()
    return expiries


def seconds_late(server: levee.Levee, expiries: dict[str, float]) -> list[float]:
    """From each expiry until a waiting worker has the job again."""
    request = {"functions": ["quiet"], "max_jobs": QUIET_JOBS, "wait_ms": WAIT_MS}
    delays: list[float] = []
    while len(delays) < len(expiries):
        jobs = server.call("POST", "/v1/jobs/lease", request | {"lease_ms": WAIT_MS})["jobs"]
        expect(len(jobs) > 0, "an expired job didn't come back")
        delays += [time.time() - expiries[job["id"]] for job in jobs]
    return delays


def describe(run: Run, flood: int) -> list[str]:
    with levee.serve("--data", run.folder / str(flood)) as server:
        expiry = hold_flood(server, flood)
        delays = seconds_late(server, hold_quiet_jobs(server, expiry, run.seconds * QUIET_PERIODS))
        left = flood + QUIET_JOBS - server.metric("levee_jobs_total", event="expired")

    times = [f"{each * 1000:,.1f} ms" for each in (statistics.median(delays), max(delays))]
    return [f"{flood:,}", *times, f"{left:,.0f}"]


def measure(run: Run) -> None:
    print_table(
        ["Leases that expire first", f"Late by, median of {QUIET_JOBS}", "At most", "Left by then"],
        [describe(run, flood) for flood in (0, run.scaled(FLOOD))],
    )
