"""A request's encoding, and the rules that make it safe to send again."""

import json
import secrets
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote, urlencode

from ._errors import InvalidArgumentError

_REPEATABLE_POSTS = {
    "SendMessage",
    "SendMessages",
    "BulkDeleteMessages",
    "MarkRead",
    "SendSignal",
    "EnqueueJobs",
    "LeaseJobs",
    "CompleteJobs",
    "FailJobs",
    "ExtendJobs",
    "ReleaseJobs",
    "CancelJobs",
}

# For each batch of writes: its list, and the field by which Levee recognises a repeated item.
_BATCHES = {"SendMessages": ("messages", "nonce"), "EnqueueJobs": ("jobs", "id")}


class Request:
    """It is encoded once, so every try carries the same nonces and job IDs."""

    def __init__(
        self, operation: str, route: str, names: Sequence[str], fields: Mapping[str, object]
    ) -> None:
        """`route` is a method and a path, which has a {} for each of `names`."""
        self.operation = operation
        self.method, path = route.split()
        self.target = path.format(*map(_to_segment, names))
        self.body: bytes | None = None

        # Python spells the field `from` as `from_`.
        self._fields = {name.removesuffix("_"): value for name, value in fields.items()}
        if self.method not in ("GET", "DELETE"):
            self.body = to_json(_with_identities(operation, self._fields))
        elif query := _to_query(self._fields):
            self.target += f"?{query}"

    @property
    def is_repeatable(self) -> bool:
        """Whether it may be sent again when it may have taken effect already."""
        if self.method == "POST":
            return self.operation in _REPEATABLE_POSTS
        return "if_version" not in self._fields

    def timeout_seconds(self, timeout_ms: int) -> float | None:
        if self.operation == "CancelJobs":
            return None  # It lasts as long as its jobs need.

        wait_ms = self._fields.get("wait_ms")
        return (timeout_ms + (wait_ms if isinstance(wait_ms, int) else 0)) / 1000

    def is_unfinished(self, reply: Any) -> bool:
        """Whether it is a batch with an item that another try may get through."""
        items = reply[_BATCHES[self.operation][0]] if self.operation in _BATCHES else []
        codes = {item["error"]["code"] for item in items if "error" in item}
        return not codes.isdisjoint({"unavailable", "unknown"})


def to_json(value: object) -> bytes:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        return text.encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidArgumentError(f"not JSON: {error}") from error


def _with_identities(operation: str, fields: dict[str, Any]) -> dict[str, Any]:
    """A copy in which each send has a nonce, and each job an ID."""

    def identified(item: dict[str, Any], field: str) -> dict[str, Any]:
        return item | {field: item.get(field) or secrets.token_hex(16)}

    if operation == "SendMessage":
        return identified(fields, "nonce")
    if operation in _BATCHES:
        items, field = _BATCHES[operation]
        return fields | {items: [identified(item, field) for item in fields.get(items, [])]}
    return fields


def _to_text(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if not isinstance(value, str | int):
        # Above all a float, which has lost the last digits of an ID.
        raise InvalidArgumentError(f"expected a string or an integer, got {value!r}")
    return str(value)


def _to_segment(name: str) -> str:
    if name in ("", ".", ".."):
        raise InvalidArgumentError(f"{name!r} can't be a name in a path")
    return quote(_to_text(name), safe="")


def _to_query(fields: Mapping[str, object]) -> str:
    pairs = [
        (name, _to_text(each))
        for name, value in fields.items()
        for each in (value if isinstance(value, list | tuple) else [value])
        if each is not None
    ]
    return urlencode(pairs, quote_via=quote)
