"""Gives each side its data before a row is measured."""

import csv
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from bench.levee import LARGEST_BATCH, Levee
from bench.run import expect

MESSAGES_AN_IMPORT = 10_000

Item = TypeVar("Item")


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    left = iter(items)
    while batch := list(itertools.islice(left, size)):
        yield batch


def post_all(server: Levee, path: str, field: str, items: Iterable[object], size: int) -> None:
    """To a route that takes a list, and answers for each item."""
    for batch in batches(items, size):
        reply = server.fetch("POST", path, {field: batch})
        _, error, cause = reply.partition(b'"error":')
        expect(not error, f"an item of POST {path} failed: {cause[:300]!r}")


def import_messages(server: Levee, messages: Iterable[object]) -> None:
    post_all(server, "/v1/messages/import", "messages", messages, MESSAGES_AN_IMPORT)


def import_members(server: Levee, channel: object, members: Iterable[object]) -> None:
    records = ({"member": member} for member in members)
    post_all(server, f"/v1/channels/{channel}/import", "records", records, LARGEST_BATCH)


def copy_statement(file: Path, target: str, rows: Iterable[Sequence[object]]) -> str:
    """Writes the file. The statement must run in the transaction that creates the table."""
    with file.open("w", encoding="utf-8", newline="") as out:
        csv.writer(out, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(rows)
    return f"COPY {target} FROM '{file}' (FORMAT csv, FREEZE);"
