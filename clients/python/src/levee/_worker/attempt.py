"""Runs a handler on one leased job, and reports how that went."""

import asyncio
import concurrent.futures
import inspect
import threading
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from .._errors import InvalidArgumentError
from .job import AsyncJob, Job
from .lease import Lease, log
from .outcomes import JobInterrupted, PermanentError, RetryError
from .progress import Progress

Handler = Callable[[Job], object] | Callable[[AsyncJob], Awaitable[object]]

_MAX_ERROR_BYTES = 4096  # The server keeps no more.


@dataclass
class _Outcome:
    result: object = None
    error: BaseException | None = None


async def run_attempt(handler: Handler, lease: Lease) -> None:
    """Returns when the handler has, and the server knows of it or the lease is lost."""
    progress = Progress(lease)
    start = _start_task if _is_async(handler) else _start_thread
    try:
        outcome = await start(handler, lease, progress)
        if reason := lease.signal.reason:
            log.warning("job %s was interrupted: %s", lease.job["id"], reason)
            return

        with suppress(JobInterrupted):
            await _report(outcome, lease, progress)
    finally:
        lease.close()


def _is_async(handler: Handler) -> bool:
    return any(map(inspect.iscoroutinefunction, (handler, type(handler).__call__)))


def _start_task(handler: Any, lease: Lease, progress: Progress) -> Awaitable[_Outcome]:
    async def call() -> _Outcome:
        try:
            return _Outcome(result=await handler(AsyncJob(lease, progress)))
        except BaseException as error:
            return _Outcome(error=error)

    task = asyncio.create_task(call())
    lease.lost.add_done_callback(lambda _: task.cancel())
    return task


def _start_thread(handler: Any, lease: Lease, progress: Progress) -> Awaitable[_Outcome]:
    """The thread is a daemon, so that a handler that hangs can't keep the process alive."""
    job = Job(lease, progress)
    outcome = concurrent.futures.Future[_Outcome]()
    outcome.set_running_or_notify_cancel()

    def call() -> None:
        try:
            outcome.set_result(_Outcome(result=handler(job)))
        except BaseException as error:
            outcome.set_result(_Outcome(error=error))

    threading.Thread(target=call, name=f"levee {job.function}", daemon=True).start()
    return asyncio.wrap_future(outcome)


async def _report(outcome: _Outcome, lease: Lease, progress: Progress) -> None:
    try:
        if progress.is_asleep:
            await progress.release_to_sleep()
        elif outcome.error is not None:
            await _fail(lease, outcome.error)
        elif outcome.result is None:
            await lease.report("complete")
        else:
            await lease.report("complete", result=outcome.result)
    except InvalidArgumentError as error:
        await _fail(lease, PermanentError(f"can't report the handler's outcome: {error}"))


async def _fail(lease: Lease, error: BaseException) -> None:
    job = lease.job
    log.warning("job %s of %s failed", job["id"], job["function"], exc_info=error)

    text = "".join(traceback.format_exception_only(error)).strip()
    text = text.encode(errors="replace")[:_MAX_ERROR_BYTES].decode(errors="ignore")
    wait = {"retry_in_ms": int(error.retry_in_ms)} if isinstance(error, RetryError) else {}
    await lease.report("fail", error=text, permanent=isinstance(error, PermanentError), **wait)
