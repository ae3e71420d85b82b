"""A stream of events that outlasts its connections."""

import math
from asyncio import sleep
from collections.abc import Mapping
from typing import Self

import httpx

from .. import types
from .._errors import TRANSIENT_ERRORS, LeveeError, UnauthenticatedError, UnknownOutcomeError
from .._events import Block, Parser, Repeats
from .._reply import network_error
from .._request import Request
from .._retries import Retries
from .transport import AsyncTransport

# The server sends a heartbeat every 10 seconds.
_LONGEST_SILENCE_SECONDS = 30


class AsyncSubscription:
    """Enter it, and then iterate. Every write after it was entered arrives, or else a `resync`.

    `cursor` is the position from which another subscription can resume, as its `after`.
    """

    def __init__(
        self, transport: AsyncTransport, following: Mapping[str, object], after: str | None
    ) -> None:
        self.cursor = after
        self._transport = transport
        self._following = following
        self._repeats = Repeats()
        self._response: httpx.Response | None = None
        self._is_open = False

    async def __aenter__(self) -> Self:
        self._is_open = True
        try:
            await self._connect(Retries(self._transport.settings.retry_for_ms))
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __aiter__(self) -> Self:
        if self._response is None:
            raise RuntimeError("enter the subscription in a `with` statement first")
        return self

    async def __anext__(self) -> types.Event:
        while self._is_open:
            try:
                block = await self._next_block()
            except (*TRANSIENT_ERRORS, UnauthenticatedError):
                # The pause spreads out the clients that one failure has cut off together. If the
                # token has expired, connecting renews it or raises.
                retries = Retries(math.inf)
                await sleep(retries.delay_after(UnknownOutcomeError()))
                await self._connect(retries)
                continue

            if block.event and self._repeats.is_new(block.event):
                return block.event
        raise StopAsyncIteration

    async def close(self) -> None:
        """Ends the iteration."""
        self._is_open = False
        await self._disconnect()

    async def _connect(self, retries: Retries) -> None:
        """Returns once the server has subscribed, which its first block shows."""
        while self._is_open:
            await self._disconnect()
            fields = {**self._following, "after": self.cursor}
            request = Request("StreamEvents", "GET /v1/events", [], fields)
            try:
                self._response = await self._transport.send(
                    request, _LONGEST_SILENCE_SECONDS, stream=True
                )
                self._chunks = self._response.aiter_bytes()
                self._parser = Parser()

                await self._receive()
                if not self._parser.blocks[0].event:  # A resync must stay for the reader.
                    await self._next_block()
                return
            except LeveeError as error:
                await sleep(retries.delay_after(error))

    async def _disconnect(self) -> None:
        if self._response:
            await self._response.aclose()

    async def _receive(self) -> None:
        """Returns when the parser has a block."""
        while not self._parser.blocks:
            try:
                self._parser.feed(await anext(self._chunks))
            except httpx.RequestError as failure:
                raise network_error(failure) from None
            except (StopAsyncIteration, httpx.StreamClosed):
                raise UnknownOutcomeError("the stream was cut") from None

    async def _next_block(self) -> Block:
        await self._receive()
        block = self._parser.blocks.popleft()
        if block.error:
            raise block.error
        self.cursor = block.cursor or self.cursor
        return block
