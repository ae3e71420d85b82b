"""What one tenant does to a Levee server."""

import random
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import load
from bench.history import PAGE
from bench.isolation import flood
from bench.isolation.calls import Calls
from bench.isolation.flood import Flood, Stream
from bench.isolation.material import ACCOUNT, Material
from bench.levee import Levee

CHANNEL = f"{ACCOUNT}/0"
MANY_CHANNELS = [f"{ACCOUNT}/c{number}" for number in range(1, 257)]
FUNCTION = "bulk"

LARGE_JOBS = 300
LARGE_JOB_BYTES = 100_000
ENQUEUE_CLIENTS = 2
LARGE_MESSAGE_BYTES = 128 << 10
BATCH_MESSAGES = 100
BATCH_CLIENTS = 4
SEND_CLIENTS = 64
DIFFERENT_SENDS = 256

CROWD = 3000
DIFFERENT_PAGES = 50_000
FOLLOWERS = 2500  # Within one tenant's quota of long polls, if 20,000 files may be open.
FOLLOWED_WRITES_A_SECOND = 20

SMALL_JOBS_A_REQUEST = 100
DIFFERENT_SMALL_ENQUEUES = 100
SMALL_JOB_BYTES = 200
SMALL_JOB_CLIENTS = 8  # That enqueue. As many work.


@dataclass(frozen=True)
class Target:
    server: Levee
    calls: Calls
    material: Material
    folder: Path  # For the flood's own files.

    def lane(
        self,
        requests: Sequence[bytes],
        connections: int,
        role: str = "",
        is_right: Callable[[int, bytes], bool] | None = None,
    ) -> load.Lane:
        protocol = f"{self.calls.protocol}-{role}" if role else self.calls.protocol
        port = self.calls.port(self.server)
        return load.Lane(protocol, port, requests, is_right, connections=connections)


def nothing(_: Target) -> Flood:
    return flood.nothing()


def large_enqueues(target: Target) -> Flood:
    texts = target.material.texts(LARGE_JOBS, LARGE_JOB_BYTES)
    lane = target.lane([target.calls.enqueue(ACCOUNT, FUNCTION, texts)], ENQUEUE_CLIENTS, "batch")
    return flood.of_streams(Stream(lane, "MB", flood.megabytes(texts)))


def large_batches(target: Target, channels: Sequence[str] = (CHANNEL,)) -> Flood:
    texts = target.material.texts(BATCH_MESSAGES, LARGE_MESSAGE_BYTES)
    sends = [(channels[number % len(channels)], text) for number, text in enumerate(texts)]
    lane = target.lane([target.calls.send_batch(sends)], BATCH_CLIENTS, "batch")
    return flood.of_streams(Stream(lane, "MB", flood.megabytes(texts)))


def large_sends(target: Target, channels: Sequence[str] = (CHANNEL,)) -> Flood:
    texts = target.material.texts(DIFFERENT_SENDS, LARGE_MESSAGE_BYTES)
    requests = [
        target.calls.send(channels[number % len(channels)], text)
        for number, text in enumerate(texts)
    ]
    lane = target.lane(requests, SEND_CLIENTS)
    return flood.of_streams(Stream(lane, "MB", flood.megabytes(texts)))


def spread_batches(target: Target) -> Flood:
    return large_batches(target, MANY_CHANNELS)


def spread_sends(target: Target) -> Flood:
    return large_sends(target, MANY_CHANNELS)


def random_pages(target: Target) -> Flood:
    past = target.material.long_channel
    places = random.Random(1).choices(range(PAGE, past.per_channel), k=DIFFERENT_PAGES)

    def is_right(request: int, answer: bytes) -> bool:
        return target.calls.texts_of_page(answer) == past.page_before(0, places[request])

    requests = [target.calls.page(CHANNEL, past.id(0, place)) for place in places]
    return flood.of_streams(Stream(target.lane(requests, CROWD, is_right=is_right), "pages"))


def small_jobs(target: Target) -> Flood:
    texts = target.material.texts(DIFFERENT_SMALL_ENQUEUES * SMALL_JOBS_A_REQUEST, SMALL_JOB_BYTES)
    enqueues = [
        target.calls.enqueue(ACCOUNT, FUNCTION, texts[first : first + SMALL_JOBS_A_REQUEST])
        for first in range(0, len(texts), SMALL_JOBS_A_REQUEST)
    ]
    leases = [target.calls.lease(FUNCTION, SMALL_JOBS_A_REQUEST)]
    return flood.of_streams(
        Stream(target.lane(leases, SMALL_JOB_CLIENTS, "worker"), "jobs worked"),
        Stream(target.lane(enqueues, SMALL_JOB_CLIENTS, "batch"), "enqueued"),
    )


def followers(target: Target) -> Flood:
    sends = [target.calls.send(CHANNEL, line) for line in target.material.lines[:DIFFERENT_SENDS]]
    return flood.of_streams(
        Stream(target.lane([target.calls.follow(CHANNEL)], FOLLOWERS, "follower"), "changes"),
        Stream(target.lane(sends, SEND_CLIENTS), "sends", rate=FOLLOWED_WRITES_A_SECOND),
    )


def first_cursors(target: Target) -> Flood:
    lane = target.lane([target.calls.first_cursor(CHANNEL)], CROWD)
    return flood.of_streams(Stream(lane, "cursors"))


def imports(target: Target) -> Flood:
    file = target.material.export

    # Into a new account each time, or the messages would be there already.
    def run_import(number: int) -> float:
        summary = target.server.command("import", file, "--account", f"{ACCOUNT}-{number}")
        return float(summary["added"])

    return flood.of_repeats("messages", run_import)


def backups(target: Target) -> Flood:
    # Into an empty folder each time, or it would copy only the new files.
    def back_up(_: int) -> float:
        folder = target.folder / "backup"
        target.server.command("backup", folder)
        copied = sum(file.stat().st_size for file in folder.rglob("*"))
        shutil.rmtree(folder)
        return copied / 1e6

    return flood.of_repeats("MB", back_up)


def migrations(target: Target) -> Flood:
    def migrate(number: int) -> float:
        url = f"rocksdb:{target.folder}/migrated-{number}"
        status = target.server.command("migrate", "start", "--to", url, "--wait")
        target.server.call("POST", "/v1/migration/abort")
        return float(status["work"]["records"])

    return flood.of_repeats("messages", migrate)
