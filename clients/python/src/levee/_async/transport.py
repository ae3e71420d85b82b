"""Sends requests, and sends them again where that is safe."""

from asyncio import sleep
from typing import Any

import httpx

from .._errors import LeveeError, UnknownOutcomeError
from .._reply import network_error, refusal_in, value_of
from .._request import Request
from .._retries import Retries
from .._settings import Settings


class AsyncTransport:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

        # With a limit on connections, long polls and streams could take them all.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=20)
        self._http = httpx.AsyncClient(
            base_url=settings.url, verify=settings.trust(), limits=limits
        )

    async def call(self, request: Request) -> Any:
        retries = Retries(self.settings.retry_for_ms, is_repeatable=request.is_repeatable)
        timeout = request.timeout_seconds(self.settings.timeout_ms)

        while True:
            try:
                reply = value_of(await self.send(request, timeout))
            except LeveeError as error:
                await sleep(retries.delay_after(error))
                continue

            if not request.is_unfinished(reply):
                return reply
            try:
                await sleep(retries.delay_after(UnknownOutcomeError()))
            except UnknownOutcomeError:
                return reply  # Its items say which of them failed.

    async def send(
        self, request: Request, timeout: float | None, *, stream: bool = False
    ) -> httpx.Response:
        """One try, and a second if it takes a new token. The caller closes a stream."""
        try:
            response = await self._exchange(request, timeout, stream)
            if response.status_code == httpx.codes.UNAUTHORIZED and self.settings.token.renew():
                response = await self._exchange(request, timeout, stream)
        except httpx.RequestError as failure:
            raise network_error(failure) from None

        if not response.is_success:
            raise refusal_in(response)
        return response

    async def close(self) -> None:
        await self._http.aclose()

    async def _exchange(
        self, request: Request, timeout: float | None, stream: bool
    ) -> httpx.Response:
        headers = {"Content-Type": "application/json", **self.settings.token.headers()}
        built = self._http.build_request(
            request.method, request.target, content=request.body, headers=headers, timeout=timeout
        )

        response = await self._http.send(built, stream=stream)
        if not response.is_success:
            await response.aread()
        return response
