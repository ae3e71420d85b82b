"""`levee import` with Slack's workspace exports."""

import json
from collections.abc import Callable
from pathlib import Path

import pytest
from harness import Server, channel_path
from import_support import PACKINGS, Files, Store, as_bytes, said, write, write_folder, write_zip

TOKEN = "xoxe-0000-not-a-token"
FILE = "https://files.example.com/notes.txt"
LINK = f"{FILE}?t={TOKEN}"


WORKSPACE: Files = {
    "channels.json": [{"id": "C1", "name": "general"}, {"id": "C2", "name": "開発"}],
    "users.json": [
        {"id": "U1", "name": "user1", "profile": {"real_name": "User 1", "email": "u@example.com"}}
    ],
    "general/2024-01-02.json": [
        said("1704240000.000900", "answer", thread_ts="1704150000.000300"),
        said("1704240001.000100", None, files=[{"url_private": LINK, "size": 2**60 + 1}]),
    ],
    "general/2024-01-01.json": [
        said("1704150000.000301", "second", edited={"user": "U1", "ts": "1704150060.000000"}),
        said("1704150000.000300", "question", thread_ts="1704150000.000300"),
        {"subtype": "bot_message", "bot_id": "B1", "text": "built", "ts": "1704150000.999999"},
    ],
    "開発/2013-05-01.json": [said("1367400000.000002", "before 2015")],
}


@pytest.mark.parametrize("pack", PACKINGS)
def test_a_workspace_keeps_its_times_order_authors_edits_and_threads(
    store: Store, tmp_path: Path, pack: Callable[[Path, Files], Path]
) -> None:
    export = pack(tmp_path / "export", WORKSPACE)
    assert store.add(export) == {"added": 6, "skipped_files": 2}

    messages = store.messages()
    fields = ("channel_id", "timestamp", "author_id", "content")
    assert [tuple(message[field] for field in fields) for message in messages] == [
        ("general", "2024-01-01T23:00:00.000Z", "U1", "question"),
        ("general", "2024-01-01T23:00:00.000Z", "U1", "second"),
        ("general", "2024-01-01T23:00:00.999Z", "B1", "built"),
        ("general", "2024-01-03T00:00:00.000Z", "U1", "answer"),
        ("general", "2024-01-03T00:00:01.000Z", "U1", ""),
        ("開発", "2013-05-01T09:20:00.000Z", "U1", "before 2015"),
    ]
    assert messages[1]["edited_timestamp"] == "2024-01-01T23:01:00.000Z"
    assert messages[4]["metadata"] == {
        "ts": "1704240001.000100",
        "files": [{"url_private": FILE, "size": 2**60 + 1}],
        "author": {"name": "user1", "real_name": "User 1"},
        "source_channel_id": "C1",
    }
    assert store.replies() == {"answer": "question"}
    assert store.add(export) == {"already_there": 6, "skipped_files": 2}


def test_a_later_export_adds_what_is_new_and_replaces_nothing(store: Store, tmp_path: Path) -> None:
    first = [said("1704150000.000100", "liked"), said("1704150000.000200", "typo")]
    later = [
        first[0] | {"reactions": [{"name": "tada", "count": 1}]},
        first[1] | {"text": "mended", "edited": {"ts": "1704160000.000000"}},
        said("1704170000.000100", "new", thread_ts=first[0]["ts"]),
    ]
    store.add(write_zip(tmp_path / "first", {"general/2024-01-01.json": first}))
    outcome = store.attempt(write_zip(tmp_path / "later", {"general/2024-01-01.json": later}))

    assert outcome.counts == {"added": 1, "already_there": 1, "refused": 1}
    assert "an earlier version, which was kept" in outcome.errors
    assert store.column("content") == ["liked", "typo", "new"]
    assert store.replies() == {"new": "liked"}


def test_bad_records_and_files_are_reported_without_tokens(store: Store, tmp_path: Path) -> None:
    records = [
        said(LINK, "a link for a time"),
        said("1704150000.000100", "bad ESCAPE"),
        None,
        said("1704150000.000200", "LATIN", files=[{"url_private": LINK}]),
        said("1704150000.000300", "good"),
        said("1704150000.000400", "a link for an author", user=LINK + "\n"),
    ]
    cut = as_bytes([said("1704240000.000100", "before the cut"), said("1", LINK)])[:-25]
    export = {
        "general/2024-01-01.json": as_bytes(records)
        .replace(b"ESCAPE", rb"\q")
        .replace(b"LATIN", b"\xe9"),
        "general/2024-01-02.json": cut,
        "general/2024-01-03.json": "",
        "general/2024-01-04.json": [said("1704400000.000100", "after them")],
    }
    outcome = store.attempt(write_folder(tmp_path / "export", export))

    assert outcome.status == 1
    assert outcome.counts == {"added": 3, "refused": 5, "skipped_files": 1, "failed_files": 1}
    assert store.column("content") == ["good", "before the cut", "after them"]
    for report in [
        "2024-01-01.json: line 2, record 1: ts must be a Unix time",
        "2024-01-01.json: line 8, record 2: malformed JSON at line ",
        "2024-01-01.json: line 14, record 3: the record is not a JSON object",
        "2024-01-01.json: line 15, record 4: malformed JSON at ",
        "of the record: a string has a bad escape",
        "of the record: the text is not valid UTF-8",
        "2024-01-02.json: line 8: the JSON is cut short",
        "record 6: author_id must not contain control characters",
        "2024-01-03.json: skipped: it is empty",
    ]:
        assert report in outcome.errors
    assert "xoxe" not in outcome.errors


LINKS = {
    LINK: FILE,
    f"{FILE}?a=1&t={TOKEN}&b=2": f"{FILE}?a=1&b=2",
    f"{FILE}?t={TOKEN}&b=2": f"{FILE}?b=2",
    f"See <{FILE}?a=1&amp;token={TOKEN}|this>, {LINK}.": f"See <{FILE}?a=1|this>, {FILE}.",
    f"{FILE}?t=90s, love=xoxo": f"{FILE}?t=90s, love=xoxo",
}


def test_links_lose_their_tokens_and_nothing_else(store: Store, tmp_path: Path) -> None:
    day = [
        said(f"1704150000.00010{n}", "", attachments=[{"text": link}])
        for n, link in enumerate(LINKS)
    ]
    escaped = json.dumps(day).replace("/", r"\/").replace("&", r"\u0026")
    store.add(write_zip(tmp_path / "export", {"general/2024-01-01.json": escaped}))

    assert store.column("content") == list(LINKS.values())
    assert [each["attachments"][0]["text"] for each in store.column("metadata")] == list(
        LINKS.values()
    )


def test_stored_tokens_can_be_dropped(server: Server, tmp_path: Path) -> None:
    export = write_zip(tmp_path / "export", WORKSPACE)
    server.cli("import", export)

    http = server.http()
    clean = http.history("general")[-1]
    leaking = json.loads(json.dumps(clean["metadata"]).replace(FILE, LINK))
    http.call("PATCH", channel_path("general", f"messages/{clean['id']}"), {"metadata": leaking})
    sent = http.send("general", LINK)

    assert server.cli("drop-slack-tokens").stdout == "edited 1 message\n"
    assert server.cli("drop-slack-tokens", "--json").stdout == '{"edited":0}\n'
    assert "0 added, 6 already there" in server.cli("import", export).stdout

    *_, cleared, last = http.history("general")
    assert cleared == clean | {"version": cleared["version"]}
    assert last == sent


def test_a_file_outside_its_folder_needs_a_channel(store: Store, tmp_path: Path) -> None:
    file = write(tmp_path / "saved.json", [said("1704150000.000100", "hello")])

    assert "give --channel" in store.attempt(file).errors
    store.add(file, "--channel", "general")
    assert store.column("channel_id") == ["general"]


def test_an_archive_of_one_channels_days_needs_a_channel(store: Store, tmp_path: Path) -> None:
    days = write_zip(tmp_path / "days", {"2024-01-01.json": [said("1704150000.000100", "hello")]})

    assert "give --channel" in store.attempt(days).errors
    store.add(days, "--channel", "general")
    assert store.column("channel_id") == ["general"]


def test_names_are_utf8_though_slacks_zip_does_not_say_so(store: Store, tmp_path: Path) -> None:
    export = write_zip(tmp_path / "a", {"ABCDEF/2024-01-01.json": [said("1704150000.000100", "")]})
    write(export, export.read_bytes().replace(b"ABCDEF", "開発".encode()))

    store.add(export)
    assert store.column("channel_id") == ["開発"]
