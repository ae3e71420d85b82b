# Generated from _async/subscription.py by `./x generate`. Don't edit it.
"""A stream of events that outlasts its connections."""

import math
from collections.abc import Mapping
from time import sleep
from typing import Self

import httpx

from .. import types
from .._errors import TRANSIENT_ERRORS, LeveeError, UnauthenticatedError, UnknownOutcomeError
from .._events import Block, Parser, Repeats
from .._reply import network_error
from .._request import Request
from .._retries import Retries
from .transport import Transport

# The server sends a heartbeat every 10 seconds.
_LONGEST_SILENCE_SECONDS = 30


class Subscription:
    """Enter it, and then iterate. Every write after it was entered arrives, or else a `resync`.

    `cursor` is the position from which another subscription can resume, as its `after`.
    """

    def __init__(
        self, transport: Transport, following: Mapping[str, object], after: str | None
    ) -> None:
        self.cursor = after
        self._transport = transport
        self._following = following
        self._repeats = Repeats()
        self._response: httpx.Response | None = None
        self._is_open = False

    def __enter__(self) -> Self:
        self._is_open = True
        try:
            self._connect(Retries(self._transport.settings.retry_for_ms))
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        if self._response is None:
            raise RuntimeError("enter the subscription in a `with` statement first")
        return self

    def __next__(self) -> types.Event:
        while self._is_open:
            try:
                block = self._next_block()
            except (*TRANSIENT_ERRORS, UnauthenticatedError):
                # The pause spreads out the clients that one failure has cut off together. If the
                # token has expired, connecting renews it or raises.
                retries = Retries(math.inf)
                sleep(retries.delay_after(UnknownOutcomeError()))
                self._connect(retries)
                continue

            if block.event and self._repeats.is_new(block.event):
                return block.event
        raise StopIteration

    def close(self) -> None:
        """Ends the iteration."""
        self._is_open = False
        self._disconnect()

    def _connect(self, retries: Retries) -> None:
        """Returns once the server has subscribed, which its first block shows."""
        while self._is_open:
            self._disconnect()
            fields = {**self._following, "after": self.cursor}
            request = Request("StreamEvents", "GET /v1/events", [], fields)
            try:
                self._response = self._transport.send(
                    request, _LONGEST_SILENCE_SECONDS, stream=True
                )
                self._chunks = self._response.iter_bytes()
                self._parser = Parser()

                self._receive()
                if not self._parser.blocks[0].event:  # A resync must stay for the reader.
                    self._next_block()
                return
            except LeveeError as error:
                sleep(retries.delay_after(error))

    def _disconnect(self) -> None:
        if self._response:
            self._response.close()

    def _receive(self) -> None:
        """Returns when the parser has a block."""
        while not self._parser.blocks:
            try:
                self._parser.feed(next(self._chunks))
            except httpx.RequestError as failure:
                raise network_error(failure) from None
            except (StopIteration, httpx.StreamClosed):
                raise UnknownOutcomeError("the stream was cut") from None

    def _next_block(self) -> Block:
        self._receive()
        block = self._parser.blocks.popleft()
        if block.error:
            raise block.error
        self.cursor = block.cursor or self.cursor
        return block
