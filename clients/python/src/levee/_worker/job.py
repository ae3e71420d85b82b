"""What a handler is given: a Job if it is a `def`, and an AsyncJob if it is an `async def`."""

import asyncio
import base64
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast, overload

from .lease import Lease
from .progress import Progress

T = TypeVar("T")


class Step:
    """A handler starts from its top in each attempt, and passes over the recorded steps."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._loop = asyncio.get_running_loop()

    def run(self, name: str, function: Callable[[], T]) -> T:
        """Calls the function and records its value as JSON, unless that was done before."""
        if not self._progress.is_recorded(name):
            recording = self._progress.record(name, function())
            asyncio.run_coroutine_threadsafe(recording, self._loop).result()
        return cast(T, self._progress.pass_step(name))

    def sleep(self, name: str, ms: int) -> None:
        """Gives the job back for this long. It holds no worker meanwhile, and uses no attempt."""
        self._progress.sleep(name, ms)


class AsyncStep:
    """Like Step. Several steps may run at once."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    @overload
    async def run(self, name: str, function: Callable[[], Awaitable[T]]) -> T: ...

    @overload
    async def run(self, name: str, function: Callable[[], T]) -> T: ...

    async def run(self, name: str, function: Callable[[], Any]) -> Any:
        """Calls the function and records its value as JSON, unless that was done before."""
        if not self._progress.is_recorded(name):
            value = function()
            await self._progress.record(name, await value if inspect.isawaitable(value) else value)
        return self._progress.pass_step(name)

    async def sleep(self, name: str, ms: int) -> None:
        """Gives the job back for this long. It holds no worker meanwhile, and uses no attempt."""
        self._progress.sleep(name, ms)


class _LeasedJob:
    def __init__(self, lease: Lease) -> None:
        job = lease.job
        self.id = job["id"]
        self.account = job["account"]
        self.environment = job["environment"]
        self.function = job["function"]
        self.key = job.get("key")
        self.attempt = job["attempt"]
        self.max_attempts = job["max_attempts"]
        self.message = job.get("message")
        self.schedule = job.get("schedule")
        self.signal = lease.signal

        self.payload: Any = job.get("payload")
        if "payload_base64" in job:
            self.payload = base64.b64decode(job["payload_base64"])


class Job(_LeasedJob):
    """A thread can't be cancelled, so a long handler should watch `signal`."""

    def __init__(self, lease: Lease, progress: Progress) -> None:
        super().__init__(lease)
        self.step = Step(progress)


class AsyncJob(_LeasedJob):
    """When `signal` is set, the handler's task is cancelled too."""

    def __init__(self, lease: Lease, progress: Progress) -> None:
        super().__init__(lease)
        self.step = AsyncStep(progress)
