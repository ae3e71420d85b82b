# Generated from _async/client.py by `./x generate`. Don't edit it.
"""The client: every operation of the API, and shorter ways to the common ones."""

import base64
import math
import os
import ssl
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from time import sleep
from typing import Any, Self, Unpack, cast

from .. import types
from .._errors import BatchError, JobFailedError, LeveeError, to_error
from .._settings import Settings, Token
from .operations import Operations
from .subscription import Subscription
from .transport import Transport

_DEFAULT_URL = "http://127.0.0.1:7480"
_PAGE_SIZE = 100
_LONG_POLL_MS = 30_000
_INDEX_WAIT_MS = 60_000
_INDEX_POLL_SECONDS = 0.25


class Client(Operations):
    """Make one, and share it. Each call is retried wherever that can't double a write."""

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | Callable[[], str] | None = None,
        timeout_ms: int = 30_000,
        retry_for_ms: int = 60_000,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        """`url` and `token` default to LEVEE_URL and LEVEE_TOKEN.

        If `token` is a function, it is called again whenever the server refuses its last token.
        `timeout_ms` limits one try, and `retry_for_ms` the time in which a call starts new ones.
        """
        self.settings = Settings(
            url=url or os.environ.get("LEVEE_URL") or _DEFAULT_URL,
            token=Token(os.environ.get("LEVEE_TOKEN") if token is None else token),
            timeout_ms=timeout_ms,
            retry_for_ms=retry_for_ms,
            tls=tls,
        )
        super().__init__(Transport(self.settings))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def send(self, channel_id: str, **fields: Unpack[types.SendMessageBody]) -> types.Message:
        """Stores a message, once."""
        return self.send_message(channel_id, **fields)

    def history(
        self,
        channel_id: str,
        *,
        before: str | None = None,
        after: str | None = None,
        replies: bool | None = None,
    ) -> Iterator[types.Message]:
        """A channel's messages, newest first; or with `after`, oldest first."""
        return _walk(partial(self.list_messages, channel_id, replies=replies), before, after)

    def thread(
        self, channel_id: str, id: str, *, before: str | None = None, after: str | None = None
    ) -> Iterator[types.Message]:
        """The replies to a message, newest first; or with `after`, oldest first."""
        return _walk(partial(self.list_replies, channel_id, id), before, after)

    def search(
        self,
        q: str,
        *,
        channels: list[str] | None = None,
        account: str | None = None,
        user: str | None = None,
        author_id: str | None = None,
        before: str | None = None,
        after: str | None = None,
        wait_ms: int = _INDEX_WAIT_MS,
    ) -> Iterator[types.Message]:
        """All the messages that match, newest first: in some channels, an account's or a user's.

        It waits while older history is being indexed, and raises TimeoutError if one page has
        waited `wait_ms`. `search_messages` gives what has been indexed so far.
        """
        query: types.SearchMessagesQuery = {
            "q": q,
            "account": account,
            "user": user,
            "channel": channels,
            "author_id": author_id,
            "before": before,
            "after": after,
            "limit": _PAGE_SIZE,
        }
        while True:
            page = self._search_when_indexed(query, wait_ms)
            for message in page["messages"]:
                yield message

            if "cursor" not in page:
                return
            query["cursor"] = page["cursor"]

    def subscribe(
        self,
        channels: list[str] | None = None,
        *,
        user: str | None = None,
        account: str | None = None,
        after: str | None = None,
    ) -> Subscription:
        """Follows some channels, or those of a user, from now or from an earlier cursor."""
        following = {"channel": channels, "user": user, "account": account}
        return Subscription(self._transport, following, after)

    def enqueue(
        self, function: str, payload: object = None, **options: Unpack[types.JobOptions]
    ) -> str:
        """Adds a job, once, and returns its ID. The payload is any JSON, or bytes."""
        job = cast(types.NewJob, {"function": function, **options})
        if isinstance(payload, bytes):
            job["payload_base64"] = base64.b64encode(payload).decode()
        elif payload is not None:
            job["payload"] = payload

        [item] = (self.enqueue_jobs(jobs=[job]))["jobs"]
        if "error" in item:
            raise to_error(item["error"])
        return item["id"]

    def enqueue_many(self, jobs: Iterable[types.NewJob]) -> list[str]:
        """Adds up to 1,000 jobs, and returns their IDs. Raises BatchError if some are refused."""
        items = (self.enqueue_jobs(jobs=list(jobs)))["jobs"]
        results = [to_error(item["error"]) if "error" in item else item["id"] for item in items]

        if errors := [each for each in results if isinstance(each, LeveeError)]:
            error = BatchError(f"{len(errors)} of {len(items)} jobs were refused: {errors[0]}")
            error.code = errors[0].code
            error.results = results
            raise error
        return [item["id"] for item in items]

    def result(self, id: str, *, account: str = "default", wait_ms: int | None = None) -> Any:
        """Waits for a job to complete, and returns its result.

        Raises JobFailedError if it dies or is cancelled, and TimeoutError after `wait_ms`.
        """
        deadline = math.inf if wait_ms is None else time.monotonic() + wait_ms / 1000
        while True:
            left_ms = max(deadline - time.monotonic(), 0) * 1000
            job = self.get_job(account, id, wait_ms=math.ceil(min(left_ms, _LONG_POLL_MS)))

            if "debounced_into" in job:
                id = job["debounced_into"]
            elif job["state"] == "completed":
                return job.get("result")
            elif job["state"] in ("dead", "cancelled"):
                cause = f": {job['last_error']}" if "last_error" in job else ""
                error = JobFailedError(f"job {id} is {job['state']}{cause}")
                error.job = job
                raise error
            elif time.monotonic() >= deadline:
                raise TimeoutError(f"job {id} is still {job['state']} after {wait_ms} ms")

    def _search_when_indexed(
        self, query: types.SearchMessagesQuery, wait_ms: int
    ) -> types.SearchMessagesResponse:
        deadline = time.monotonic() + wait_ms / 1000
        while (page := self.search_messages(**query))["indexing"]:
            if time.monotonic() >= deadline:
                raise TimeoutError(f"older history is still being indexed after {wait_ms} ms")
            sleep(_INDEX_POLL_SECONDS)
        return page


def _walk(
    list_page: Callable[..., Any], before: str | None, after: str | None
) -> Iterator[types.Message]:
    """A page may be short or empty, so only the lack of a cursor ends the walk."""
    is_forward = after is not None
    while True:
        page = list_page(limit=_PAGE_SIZE, before=before, after=after)
        for message in reversed(page["messages"]) if is_forward else page["messages"]:
            yield message

        before, after = (None, page.get("newer")) if is_forward else (page.get("older"), None)
        if before is None and after is None:
            return
