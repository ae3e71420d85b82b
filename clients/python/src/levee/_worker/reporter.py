"""Sends the reports of many jobs in few requests."""

import asyncio
from collections import deque
from dataclasses import dataclass
from typing import Any

from .._async.transport import AsyncTransport
from .._errors import InvalidArgumentError, to_error
from .._request import Request, to_json

_MAX_BATCH_ITEMS = 1000
_MAX_BATCH_BYTES = 4 << 20


@dataclass
class _Report:
    item: dict[str, Any]
    size: int
    answer: asyncio.Future[None]

    def settle(self, error: Exception | None) -> None:
        if self.answer.cancelled():
            return
        if error:
            self.answer.set_exception(error)
        else:
            self.answer.set_result(None)


class Reporter:
    """For one kind of report. Those that come while a request is in flight form the next."""

    def __init__(self, transport: AsyncTransport, kind: str) -> None:
        self._transport = transport
        self._kind = kind
        self._waiting: deque[_Report] = deque()
        self._sender: asyncio.Task[None] | None = None

    async def report(self, item: dict[str, Any]) -> None:
        """Tries once, and raises the item's error or its batch's."""
        report = _Report(item, len(to_json(item)), asyncio.get_running_loop().create_future())
        self._waiting.append(report)
        if self._sender is None or self._sender.done():
            self._sender = asyncio.create_task(self._send_all())
        await report.answer

    def close(self) -> None:
        if self._sender:
            self._sender.cancel()

    async def _send_all(self) -> None:
        while self._waiting:
            batch: list[_Report] = []
            size = 0
            while self._waiting and len(batch) < _MAX_BATCH_ITEMS and size < _MAX_BATCH_BYTES:
                batch.append(self._waiting.popleft())
                size += batch[-1].size
            await self._send(batch)

    async def _send(self, batch: list[_Report]) -> None:
        operation, route = f"{self._kind.title()}Jobs", f"POST /v1/jobs/{self._kind}"
        try:
            request = Request(operation, route, [], {"jobs": [each.item for each in batch]})
            items = (await self._transport.call(request))["jobs"]
        except Exception as error:
            if isinstance(error, InvalidArgumentError) and len(batch) > 1:
                # One invalid item gets its whole batch refused. Halving finds it.
                await self._send(batch[: len(batch) // 2])
                await self._send(batch[len(batch) // 2 :])
            else:
                for report in batch:
                    report.settle(error)
            return

        for report, item in zip(batch, items, strict=True):
            report.settle(to_error(item["error"]) if "error" in item else None)
