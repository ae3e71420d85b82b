"""The loop that leases jobs for its free slots, and drains when it is told to stop."""

import asyncio
import signal
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from .. import types
from .._async.client import AsyncClient
from .._async.operations import AsyncOperations
from .._async.transport import AsyncTransport
from .._errors import TRANSIENT_ERRORS
from .._retries import Retries
from .._sync.client import Client
from .attempt import Handler, run_attempt
from .lease import Lease, log
from .reporter import Reporter

_MAX_JOBS_PER_LEASE = 1000

# Hanging up on a lease request could strand the jobs of a reply that is on its way. So a worker
# that stops lets the request finish, and this is how long that can take.
_LONG_POLL_MS = 1000


class Worker:
    """Runs jobs with `handlers`, by function name. It can be run once.

    A plain function runs in a thread, and a coroutine function in the worker's event loop. What it
    returns is the job's result, and what it raises fails the attempt.
    """

    def __init__(
        self,
        client: Client | AsyncClient,
        handlers: Mapping[str, Handler],
        *,
        concurrency: int = 10,
        lease_ms: int = 30_000,
        drain_ms: int = 25_000,
        pool: str | None = None,
    ) -> None:
        if not handlers:
            raise ValueError("a worker needs at least one handler")
        if concurrency < 1:
            raise ValueError(f"concurrency must be at least 1, got {concurrency}")

        # The worker has connections of its own, and decides for itself when to try again.
        self._settings = replace(client.settings, retry_for_ms=0)
        self._handlers = dict(handlers)
        self._concurrency = concurrency
        self._lease_ms = lease_ms
        self._drain_ms = drain_ms
        self._pool = pool

        self._attempts: dict[asyncio.Task[None], Lease] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._is_stopping = False
        self._is_hurried = False
        self._changed = asyncio.Event()

    def run(self) -> None:
        """Works until SIGTERM, SIGINT or stop(), and drains. A second signal cuts that short."""

        async def serve_until_signalled() -> None:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGTERM, signal.SIGINT):
                    asyncio.get_running_loop().add_signal_handler(number, self._on_signal)
            await self.serve()

        asyncio.run(serve_until_signalled())

    async def serve(self) -> None:
        """Like run(), within a running loop, and without handling signals.

        If it is cancelled, it interrupts the running jobs and gives them back.
        """
        self._loop = asyncio.get_running_loop()
        transport = AsyncTransport(self._settings)
        kinds = ("complete", "fail", "extend", "release")
        reporters = {kind: Reporter(transport, kind) for kind in kinds}

        leasing = asyncio.create_task(self._keep_leasing(AsyncOperations(transport), reporters))
        leasing.add_done_callback(lambda _: self.stop())
        try:
            await self._until(lambda: self._is_stopping)
            await self._until(
                lambda: self._is_hurried or (leasing.done() and not self._attempts),
                seconds=self._drain_ms / 1000,
            )
            if leasing.done():
                leasing.result()
        finally:
            leasing.cancel()
            await self._give_back_all()
            for reporter in reporters.values():
                reporter.close()
            await transport.close()

    def stop(self) -> None:
        """Takes no more jobs, and gives the running ones `drain_ms`. Any thread may call it."""
        self._is_stopping = True
        if self._loop and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._changed.set)

    def _on_signal(self) -> None:
        self._is_hurried = self._is_stopping
        self.stop()

    async def _keep_leasing(self, api: AsyncOperations, reporters: Mapping[str, Reporter]) -> None:
        retries = Retries()
        while not self._is_stopping:
            try:
                jobs = (await api.lease_jobs(**self._lease_request()))["jobs"]
            except TRANSIENT_ERRORS as error:
                log.warning("can't lease jobs, and will try again: %s", error)
                await self._until(lambda: self._is_stopping, seconds=retries.delay_after(error))
                continue

            retries = Retries()
            leases = [Lease(job, self._lease_ms, reporters) for job in jobs]
            if self._is_stopping:
                await asyncio.gather(*(lease.give_back() for lease in leases))
                return

            for lease in leases:
                self._start(lease)
            await self._until(lambda: self._is_stopping or len(self._attempts) < self._concurrency)

    def _lease_request(self) -> types.LeaseJobsBody:
        request: types.LeaseJobsBody = {
            "functions": list(self._handlers),
            "max_jobs": min(self._concurrency - len(self._attempts), _MAX_JOBS_PER_LEASE),
            "lease_ms": self._lease_ms,
            "wait_ms": _LONG_POLL_MS,
        }
        if self._pool is not None:
            request["pool"] = self._pool
        return request

    def _start(self, lease: Lease) -> None:
        def free_slot(attempt: asyncio.Task[None]) -> None:
            del self._attempts[attempt]
            self._changed.set()

        attempt = asyncio.create_task(run_attempt(self._handlers[lease.job["function"]], lease))
        attempt.add_done_callback(free_slot)
        self._attempts[attempt] = lease

    async def _give_back_all(self) -> None:
        await asyncio.gather(*(lease.give_back() for lease in self._attempts.values()))
        for attempt in self._attempts:
            attempt.cancel()

    async def _until(self, condition: Callable[[], bool], seconds: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    self._changed.clear()
                    await self._changed.wait()
