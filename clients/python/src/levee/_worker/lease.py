"""A worker's hold on one job."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from .. import types
from .._errors import TRANSIENT_ERRORS, FailedPreconditionError, InvalidArgumentError, LeveeError
from .._retries import Retries
from .outcomes import JobInterrupted, Reason, Signal
from .reporter import Reporter

log = logging.getLogger("levee")

_EXTENSIONS_PER_LEASE = 3


class Lease:
    """Extends itself until it is closed, and sets `signal` if it is lost. Use it in the loop."""

    def __init__(self, job: types.Job, lease_ms: int, reporters: Mapping[str, Reporter]) -> None:
        self.job = job
        self.signal = Signal()
        self._lease_ms = lease_ms
        self._reporters = reporters

        self._loop = asyncio.get_running_loop()
        self.lost: asyncio.Future[None] = self._loop.create_future()
        self._heartbeat = asyncio.create_task(self._keep_extending())
        self._expiry = self._loop.call_later(lease_ms / 1000, self.lose, "lease_lost")
        self._timeout = None
        if "timeout_ms" in job:
            self._timeout = self._loop.call_later(job["timeout_ms"] / 1000, self.lose, "timeout")

    def lose(self, reason: Reason) -> None:
        self.signal.set(reason)
        if not self.lost.done():
            self.lost.set_result(None)
        self.close()

    def close(self) -> None:
        for pending in (self._heartbeat, self._expiry, self._timeout):
            if pending:
                pending.cancel()

    async def extend(self, **fields: Any) -> None:
        sent_at = await self.report("extend", lease_ms=self._lease_ms, **fields)

        # The server counts from a little later, so the worker is the first to give the job up.
        self._expiry.cancel()
        self._expiry = self._loop.call_at(sent_at + self._lease_ms / 1000, self.lose, "lease_lost")

    async def report(self, kind: str, **fields: Any) -> float:
        """Tries until it is acknowledged, and returns the loop's time when the last try began.

        Raises JobInterrupted once the lease is lost, and InvalidArgumentError for a bad field.
        """
        retries = Retries()
        while True:
            self.signal.check()
            sent_at = self._loop.time()
            try:
                await self._reporters[kind].report({"lease": self.job["lease"], **fields})
                return sent_at
            except InvalidArgumentError:
                raise
            except TRANSIENT_ERRORS as error:
                await asyncio.wait([self.lost], timeout=retries.delay_after(error))
            except FailedPreconditionError as error:
                self.lose(_reason_in(error))
            except Exception as error:
                log.error("can't %s job %s: %r", kind, self.job["id"], error)
                self.lose("lease_lost")

    async def give_back(self) -> None:
        """Tries once to release the job. Failing that, the lease expires."""
        if not self.signal.reason:
            self.lose("shutdown")
            with suppress(LeveeError):
                await self._reporters["release"].report({"lease": self.job["lease"]})

    async def _keep_extending(self) -> None:
        with suppress(JobInterrupted):
            while True:
                await asyncio.sleep(self._lease_ms / 1000 / _EXTENSIONS_PER_LEASE)
                await self.extend()


def _reason_in(refusal: LeveeError) -> Reason:
    """The server ends its message with why the lease was lost."""
    why = refusal.message.rpartition(": ")[2]
    if "cancelled" in why:
        return "cancelled"
    return "timeout" if "timed out" in why else "lease_lost"
