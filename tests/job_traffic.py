"""Producers and workers that check the queue's promises while servers come and go."""

import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import datetime
from http.client import HTTPException
from typing import Any

from harness import Server, wait_until

Json = dict[str, Any]

LIMIT = 3
WORKERS = 6
LEASE_MS = 3000
LONG_BACKLOG = 100  # Past it producers slow down, or a slow machine would never work it off.
PASSING_ERRORS = {"unavailable", "unknown"}


class JobTraffic:
    """Each account may run LIMIT jobs at once. A request that fails goes to any server again."""

    def __init__(self, servers: Sequence[Server], accounts: Sequence[str]) -> None:
        self.servers = servers
        self.accounts = accounts
        self.failed_enqueues = 0

        self.lock = threading.Lock()
        self.acknowledged: set[str] = set()
        self.completed_at: dict[str, float] = {}
        self.in_hand: dict[str, Json] = {}  # By lease.

        self.producing = threading.Event()
        self.working = threading.Event()
        self.runs: list[Future[None]] = []

    @contextmanager
    def running(self) -> Iterator["JobTraffic"]:
        """Afterwards it waits until every acknowledged job has been completed."""
        for account in self.accounts:
            self.servers[0].http().call("PATCH", f"/v1/accounts/{account}", {"concurrency": LIMIT})
        self.producing.set()
        self.working.set()

        with ThreadPoolExecutor(len(self.accounts) + WORKERS) as pool:
            producers = [pool.submit(self.produce, account) for account in self.accounts]
            self.runs = producers + [pool.submit(self.work) for _ in range(WORKERS)]
            try:
                self.let_it_work()
                yield self
                self.let_it_work()

                self.producing.clear()
                self.wait_for(lambda: all(producer.done() for producer in producers))
                self.wait_for(lambda: self.acknowledged <= self.completed_at.keys())
            finally:
                self.producing.clear()
                self.working.clear()

        for run in self.runs:
            run.result()
        http = self.servers[0].http()
        for account in self.accounts:
            assert http.call("GET", f"/v1/accounts/{account}/jobs", function="f")["jobs"] == []
            lifted = http.call("PATCH", f"/v1/accounts/{account}", {"concurrency": None})
            assert lifted["counts"]["leased"] == 0

    def let_it_work(self, jobs: int = 30) -> None:
        goal = len(self.completed_at) + jobs
        self.wait_for(lambda: len(self.completed_at) >= goal)

    def wait_for(self, condition: Callable[[], bool]) -> None:
        """Raises at once what a client has raised."""

        def holds() -> bool:
            for run in self.runs:
                if run.done():
                    run.result()
            with self.lock:
                return condition()

        wait_until(holds)

    def post(self, path: str, body: Json) -> list[Json] | None:
        """The reply's items, or None if the server or its database is away."""
        http = random.choice(self.servers).http()
        try:
            with closing(http.connection):
                _, reply = http.request("POST", path, body)
        except (OSError, HTTPException):
            time.sleep(0.02)
            return None

        if "error" in reply:
            assert reply["error"]["code"] in PASSING_ERRORS, reply
            return None
        items: list[Json] = reply["jobs"]
        is_away = any(item.get("error", {}).get("code") in PASSING_ERRORS for item in items)
        return None if is_away else items

    def produce(self, account: str) -> None:
        number = 0
        while self.producing.is_set():
            job = {"function": "f", "account": account, "id": f"{account}-{number}"}
            job |= {"key": str(number % 5), "max_attempts": 1000}

            while (items := self.post("/v1/jobs", {"jobs": [job]})) is None:
                self.failed_enqueues += 1
                if not self.working.is_set():
                    return
            assert items[0].get("id") == job["id"], items

            with self.lock:
                self.acknowledged.add(job["id"])
                backlog = len(self.acknowledged) - len(self.completed_at)
            number += 1
            time.sleep(0.02 if backlog < LONG_BACKLOG else 0.5)

    def work(self) -> None:
        request = {"functions": ["f"], "max_jobs": 2, "lease_ms": LEASE_MS, "wait_ms": 200}
        while self.working.is_set():
            asked_at = time.monotonic()
            if jobs := self.post("/v1/jobs/lease", request):
                self.take(jobs, asked_at)
                time.sleep(0.005)
                self.complete(jobs)

    def take(self, jobs: list[Json], asked_at: float) -> None:
        with self.lock:
            self.in_hand |= {job["lease"]: job for job in jobs}
            live = [job for job in self.in_hand.values() if expiry_of(job) > time.time()]

            for job in jobs:
                assert self.completed_at.get(job["id"], asked_at) >= asked_at, "after completion"
                assert sum(each["id"] == job["id"] for each in live) <= 1, "leased twice"
                assert sum(each["account"] == job["account"] for each in live) <= LIMIT

    def complete(self, jobs: list[Json]) -> None:
        with self.lock:
            for job in jobs:
                del self.in_hand[job["lease"]]

        body = {"jobs": [{"lease": job["lease"]} for job in jobs]}
        while (items := self.post("/v1/jobs/complete", body)) is None:
            if not self.working.is_set():
                return

        with self.lock:
            for job, item in zip(jobs, items, strict=True):
                if item == {}:
                    self.completed_at.setdefault(job["id"], time.monotonic())
                else:
                    assert expiry_of(job) <= time.time(), item


def expiry_of(job: Json) -> float:
    return datetime.fromisoformat(job["lease_expires_at"]).timestamp()
