"""Reads Levee's Server-Sent Events, and recognises those that a resumed stream repeats."""

import json
from collections import OrderedDict, deque
from collections.abc import Hashable
from dataclasses import dataclass

from . import types
from ._errors import LeveeError, to_error

_REMEMBERED_SUBJECTS = 10_000


@dataclass
class Block:
    """What stands between two blank lines. A heartbeat has only a cursor."""

    cursor: str | None = None
    event: types.Event | None = None
    error: LeveeError | None = None


class Parser:
    """For one connection. It splits bytes, because text has more line breaks than SSE has."""

    def __init__(self) -> None:
        self.blocks: deque[Block] = deque()
        self._block = Block()
        self._partial_line = b""

    def feed(self, chunk: bytes) -> None:
        *lines, self._partial_line = (self._partial_line + chunk).split(b"\n")
        for line in lines:
            name, _, value = line.removesuffix(b"\r").partition(b": ")
            if name == b"id":
                self._block.cursor = value.decode()
            elif name == b"data":
                self._block.event = json.loads(value)
            elif not name and value.startswith(b"end "):
                self.blocks.append(Block(error=to_error(json.loads(value[4:])["error"])))
            elif not name and not value:
                self.blocks.append(self._block)
                self._block = Block()


class Repeats:
    """An event gives a value to a subject, such as a version to a message.

    It is a repeat if the subject has that value already. So a change back to an earlier value, as
    when a reaction is added, removed and added again, is not one.
    """

    def __init__(self) -> None:
        self._values: OrderedDict[Hashable, object] = OrderedDict()

    def is_new(self, event: types.Event) -> bool:
        if event["type"] == "resync":
            self._values.clear()

        about, value = _subject_and_value(event)
        if about is None:
            return True

        channel = event["channel_id"]
        subject = (channel, about)
        if subject in self._values and self._values[subject] == value:
            return False

        if event["type"] in ("joined", "left"):
            self._values.pop((channel, ("read", event["user"])), None)
        self._values[subject] = value
        self._values.move_to_end(subject)
        if len(self._values) > _REMEMBERED_SUBJECTS:
            self._values.popitem(last=False)
        return True


def _subject_and_value(event: types.Event) -> tuple[Hashable, object]:
    """The subject is one within the event's channel, or None if such events are never repeated."""
    match event["type"]:
        case "sent":
            return ("sent", event["message"]["id"]), None
        case "edited":
            return ("edited", event["message"]["id"]), event["message"].get("version")
        case "updated":
            return ("updated", event["message"]["id"]), hash(json.dumps(event["message"]))
        case "deleted":
            return ("deleted", event["id"]), None
        case "purged":
            return "purged", event["before"]
        case "joined" | "left":
            return ("member", event["user"]), event["type"]
        case "read":
            return ("read", event["user"]), event.get("read_id")
        case _:
            return None, None
