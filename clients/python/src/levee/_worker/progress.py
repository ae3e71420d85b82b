"""Durable steps, which a job's progress holds as {"steps": {name: value}}. A sleep's is null."""

import asyncio
import json
from typing import Any

from .._errors import InvalidArgumentError
from .._request import to_json
from .lease import Lease
from .outcomes import Asleep, PermanentError


class Progress:
    """The steps of one attempt. Its coroutines run in the worker's loop."""

    def __init__(self, lease: Lease) -> None:
        stored = lease.job.get("progress")
        self._stored: dict[str, Any] = stored if isinstance(stored, dict) else {}
        self._lease = lease
        self._passed: set[str] = set()
        self._sleep: tuple[str, int] | None = None

        # Each write replaces the whole progress, so they must not overtake one another.
        self._writing = asyncio.Lock()

    @property
    def is_asleep(self) -> bool:
        return self._sleep is not None

    def is_recorded(self, name: str) -> bool:
        """Each step asks this first. It raises if the handler shouldn't go on."""
        self._lease.signal.check()
        if self.is_asleep:
            raise Asleep
        if name in self._passed:
            raise PermanentError(f"two steps have the name {name!r}")
        return name in self._steps

    def pass_step(self, name: str) -> Any:
        """Gives a recorded step's value: a copy, which the handler may change."""
        self._passed.add(name)
        return json.loads(to_json(self._steps[name]))

    def sleep(self, name: str, ms: int) -> None:
        if not self.is_recorded(name):
            self._sleep = (name, max(int(ms), 0))
            raise Asleep
        self.pass_step(name)

    async def record(self, name: str, value: object) -> None:
        async with self._writing:
            try:
                progress = self._with_step(name, json.loads(to_json(value)))
                await self._lease.extend(progress=progress)
            except InvalidArgumentError as error:
                raise PermanentError(f"can't record the step {name!r}: {error}") from error
            self._stored = progress

    async def release_to_sleep(self) -> None:
        """One report records the sleep and delays the job, so a later lease has slept."""
        assert self._sleep
        name, ms = self._sleep
        async with self._writing:
            await self._lease.report("release", delay_ms=ms, progress=self._with_step(name, None))

    @property
    def _steps(self) -> dict[str, Any]:
        steps = self._stored.get("steps")
        return steps if isinstance(steps, dict) else {}

    def _with_step(self, name: str, value: object) -> dict[str, Any]:
        return self._stored | {"steps": self._steps | {name: value}}
