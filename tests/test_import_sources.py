"""What `levee import` does with folders and archives, whatever the format of their files."""

import bz2
import gzip
import io
import json
import lzma
import random
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import pytest
from harness import Server, channel_path
from import_support import (
    CHANNEL,
    OWNER,
    PACKINGS,
    Files,
    Store,
    channel_of,
    chat,
    exported,
    posted,
    said,
    write,
    write_folder,
    write_tar,
    write_zip,
)


def log(*texts: str) -> str:
    return "channel,author,time,text\n" + "".join(f"c,user1,1706706300,{text}\n" for text in texts)


def test_a_dry_run_counts_as_the_import_does_and_writes_nothing(
    store: Store, tmp_path: Path
) -> None:
    files = {"a.csv": log("one", "same", "same"), "b.csv": log("same", "two", "x,y")}
    folder = write_folder(tmp_path / "overlapping", files)
    counts = {"added": 4, "already_there": 1, "refused": 1}

    assert store.attempt(folder, "--dry-run").counts == counts | {"dry_run": True}
    assert not store.data.exists()
    assert store.attempt(folder).counts == counts

    more = write(tmp_path / "c.csv", log("two", "three"))
    assert store.add(more, "--dry-run") == {"added": 1, "already_there": 1, "dry_run": True}
    assert store.column("content") == ["one", "same", "same", "two"]


def test_a_server_keeps_its_edits_and_deletes_through_an_import(
    server: Server, tmp_path: Path
) -> None:
    file = write(tmp_path / "a.csv", log("edit me", "delete me", "stay"))
    http = server.http()

    assert "3 added" in server.cli("import", file, "--dry-run").stdout
    assert http.history("c") == []

    server.cli("import", file)
    edited, deleted, _ = (f"messages/{message['id']}" for message in http.history("c"))
    http.call("PATCH", channel_path("c", edited), {"content": "edited"})
    http.call("DELETE", channel_path("c", deleted))

    assert "0 added, 2 already there, 1 left deleted" in server.cli("import", file).stdout
    assert [message["content"] for message in http.history("c")] == ["edited", "stay"]


def test_a_folder_can_mix_formats_archives_and_other_files(store: Store, tmp_path: Path) -> None:
    own = {"channel_id": "c", "author_id": "user1", "timestamp": "2024-02-01T00:00:00Z"}
    files = {
        "deep/er/a.csv.gz": gzip.compress(log("packed").encode()),
        "lines.jsonl": json.dumps(own | {"content": "line"}),
        "list.json": [own | {"content": "listed"}],
        "empty.csv": "",
        "prices.csv": "item,price\ntea,2\n",
        "photo.png": b"\x89PNG\0",
        "._lines.jsonl": b"\0\5\x16\7",
    }
    folder = write_folder(tmp_path / "mixed", files)
    write_zip(folder / "more", {"b.tsv": log("zipped").replace(",", "\t"), "inner.zip": b"PK"})
    (folder / "circle").symlink_to(folder)
    outcome = store.attempt(folder)

    assert (outcome.status, outcome.counts) == (0, {"added": 4, "skipped_files": 6})
    assert store.column("content") == ["packed", "zipped", "line", "listed"]
    for name in ["empty.csv", "prices.csv", "more.zip: inner.zip"]:
        assert f"{name}: skipped" in outcome.errors


def test_an_archive_can_come_through_a_pipe(store: Store, tmp_path: Path) -> None:
    archive = write_zip(tmp_path / "a", {"photo.png": b"\0" * 999, "../../up.csv": log("hello")})
    assert store.add("-", stdin=archive.read_bytes()) == {"added": 1, "skipped_files": 1}


@pytest.mark.parametrize("pack", [write_folder, write_zip])
def test_a_source_without_messages_is_an_error(
    store: Store, tmp_path: Path, pack: Callable[[Path, Files], Path]
) -> None:
    outcome = store.attempt(pack(tmp_path / "a", {"messages.html": "<p>", "a.json": {"b": 1}}))
    assert outcome.status == 1
    assert "holds no messages" in outcome.errors


def test_a_damaged_file_in_an_archive_does_not_stop_the_rest(store: Store, tmp_path: Path) -> None:
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("bad.csv", log("hello"))
        archive.writestr("good.csv", log("good"))
    write(tmp_path / "a.zip", (tmp_path / "a.zip").read_bytes().replace(b"hello", b"jello"))
    outcome = store.attempt(tmp_path / "a.zip")

    assert outcome.status == 1
    assert "a.zip: bad.csv: " in outcome.errors
    assert "damaged" in outcome.errors
    assert store.column("content") == ["good"]


@pytest.mark.parametrize(
    ("compress", "checksum_at"), [(gzip.compress, -6), (bz2.compress, -3), (lzma.compress, -30)]
)
@pytest.mark.parametrize("is_tar", [False, True], ids=["file", "tar"])
def test_nothing_is_kept_of_a_file_that_fails_its_checksum(
    store: Store, compress: Callable[[bytes], bytes], checksum_at: int, is_tar: bool
) -> None:
    chance = random.Random(5)
    texts = [chance.randbytes(5000).hex() for _ in range(300)]
    content = log(*texts).encode()
    if is_tar:
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            entry = tarfile.TarInfo("a.csv")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
        content = packed.getvalue() + bytes(1 << 20)

    good = compress(content)
    bad = bytearray(good)
    bad[checksum_at] ^= 1

    outcome = store.attempt("-", stdin=bytes(bad))
    assert (outcome.status, store.messages()) == (1, [])
    assert "damaged" in outcome.errors

    store.add("-", stdin=good)
    assert store.column("content") == texts


def test_damage_is_found_though_it_ends_the_reading_early(store: Store) -> None:
    messages = [posted(number, "x" * 999) for number in range(4000)]
    stored = gzip.compress(json.dumps(chat(1, *messages)).encode(), compresslevel=0)
    outcome = store.attempt("-", stdin=stored.replace(b'}, {"id": 9,', b'}? {"id": 9,'))

    assert (outcome.status, store.messages()) == (1, [])
    assert "damaged" in outcome.errors


SENT = exported("2023-03-04T10:00:00Z", "real")
EXPORTS: dict[str, Files] = {
    "Slack": {"general/2024-01-01.json": [said("1704150000.000100", "real")]},
    "Telegram": {"result.json": chat(1, posted(1, "real"))},
    "Discord": {
        "Account/user.json": {"id": OWNER},
        f"Messages/c{CHANNEL}/messages.json": [
            {"ID": SENT["id"], "Timestamp": SENT["timestamp"], "Contents": "real"}
        ],
    },
    "DiscordChatExporter": {f"general [{CHANNEL}].json": channel_of(SENT)},
}


@pytest.mark.parametrize("pack", PACKINGS)
@pytest.mark.parametrize("product", EXPORTS)
def test_what_else_lies_in_an_export_is_not_history(
    store: Store, tmp_path: Path, pack: Callable[[Path, Files], Path], product: str
) -> None:
    attached = {
        "A/sales.csv": log("sold out", "a bad, row"),
        "A/staff.csv": "name,role\nuser1,cook\n",
        "A/lines.jsonl": "{",
        "__uploads/F1/2024-01-01.json": [said("1704150000.000100", "attached")],
    }
    files = {
        f"export/{name}": content for name, content in (attached | dict(EXPORTS[product])).items()
    }
    outcome = store.attempt(pack(tmp_path / "all", files | {"beside.csv": log("beside")}))

    assert (outcome.status, outcome.counts) == (0, {"added": 2, "skipped_files": 4})
    assert sorted(store.column("content")) == ["beside", "real"]
    assert f"sales.csv: skipped: it lies in an export of {product}," in outcome.errors


@pytest.mark.parametrize(
    ("pack", "name"), [(write_zip, "b.jsonl"), (write_tar, "b.jsonl"), (write_tar, "unread.bin")]
)
def test_an_archive_that_expands_too_far_is_refused_whole(
    store: Store, tmp_path: Path, pack: Callable[[Path, Files], Path], name: str
) -> None:
    blank = (b" " * (1 << 20) + b"\n") * 140
    archive = pack(tmp_path / "a", {"a.csv": log("hello"), name: blank})

    outcome = store.attempt(archive)
    assert (outcome.status, store.messages()) == (1, [])
    assert "raise --max-expansion" in outcome.errors
    assert store.add(archive, "--max-expansion", "2000")["added"] == 1


def test_endless_short_lines_are_refused_early(store: Store) -> None:
    outcome = store.attempt("-", stdin=gzip.compress(log("hello").encode() + b"\n" * (8 << 20)))

    assert (outcome.status, outcome.counts) == (1, {"failed_files": 1})
    assert "raise --max-expansion" in outcome.errors


@pytest.mark.parametrize(
    ("start", "filler", "cause"),
    [
        (b'{"name": "', b"[", "a value is over 16 MiB"),
        (b'[\n{"text": "', b"x", "line 2: the JSON is cut short"),
        (b"[", b"[", "line 1: the JSON is cut short"),
    ],
)
def test_json_without_an_end_is_refused(
    store: Store, start: bytes, filler: bytes, cause: str
) -> None:
    assert cause in store.attempt("-", stdin=start + filler * (20 << 20)).errors


@pytest.mark.parametrize("pack", PACKINGS)
def test_what_may_hold_messages_is_never_passed_over_in_silence(
    store: Store, tmp_path: Path, pack: Callable[[Path, Files], Path]
) -> None:
    files = {"files/a.csv": log("attached"), "other.json": {"messages": [{"said": "hello"}]}}
    outcome = store.attempt(pack(tmp_path / "a", files))

    assert (outcome.status, outcome.counts) == (1, {"skipped_files": 1, "failed_files": 1})
    assert "files/a.csv: skipped" in outcome.errors
    assert "other.json: this JSON is not an export" in outcome.errors
