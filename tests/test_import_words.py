"""`levee import` keeps the words of a message, wherever and however its export holds them."""

import json
from pathlib import Path

import pytest
from harness import Server, channel_path
from import_support import (
    CHANNEL,
    OWNER,
    Json,
    Store,
    as_bytes,
    channel_of,
    chat,
    exported,
    posted,
    said,
    write,
    write_folder,
)

DAY = "general/2024-01-01.json"


def typed(kind: str, text: object, **more: object) -> Json:
    return {"type": kind, "text": text} | more


def holding(kind: str, *elements: Json) -> Json:
    return {"type": kind, "elements": elements}


def rich(*parts: Json) -> Json:
    return holding("rich_text", holding("rich_text_section", *parts))


SLACK = {
    "Heads up\nMonitor\nAlert\nDisk is full\nHost: db1\nSilence\nsince 9": {
        "attachments": [
            {
                "fallback": "[Alert] Disk is full",
                "pretext": "Heads up",
                "author_name": "Monitor",
                "title": "Alert",
                "text": "Disk is full",
                "fields": [{"title": "Host", "value": "db1", "short": True}],
                "actions": [typed("button", "Silence", value="s1")],
                "footer": "since 9",
                "color": "ff0000",
            }
        ]
    },
    "only a fallback\nin a block": {
        "attachments": [
            {"fallback": "only a fallback"},
            {"fallback": "none", "blocks": [typed("section", typed("mrkdwn", "in a block"))]},
        ]
    },
    "shared": {
        "attachments": [
            {
                "text": "shared",
                "message_blocks": [{"message": {"blocks": [rich(typed("text", "shared"))]}}],
            }
        ]
    },
    "Build 7\n*passed*\n3 min\nOpen\nby CI\na graph": {
        "blocks": [
            typed("header", typed("plain_text", "Build 7"), block_id="b1"),
            {"type": "divider"},
            typed(
                "section",
                typed("mrkdwn", "*passed*"),
                fields=[typed("mrkdwn", "3 min")],
                accessory=typed("button", typed("plain_text", "Open"), value="7"),
            ),
            holding("context", {"type": "image", "alt_text": "icon"}, typed("mrkdwn", "by CI")),
            {"type": "image", "alt_text": "a graph"},
        ]
    },
    "<!here> ask <@U2> in <#C2> :tada: https://example.com or here\none\ntwo": {
        "blocks": [
            rich(
                {"type": "broadcast", "range": "here"},
                typed("text", " ask "),
                {"type": "user", "user_id": "U2"},
                typed("text", " in "),
                {"type": "channel", "channel_id": "C2"},
                typed("text", " "),
                {"type": "emoji", "name": "tada"},
                typed("text", " "),
                {"type": "link", "url": "https://example.com"},
                typed("text", " or "),
                typed("link", "here", url="https://example.com"),
            ),
            holding(
                "rich_text",
                holding(
                    "rich_text_list",
                    holding("rich_text_section", typed("text", "one")),
                    holding("rich_text_section", typed("text", "two")),
                ),
            ),
        ]
    },
    "tea | 2": {
        "blocks": [
            {"type": "table", "rows": [[typed("raw_text", "tea"), rich(typed("text", "2"))]]}
        ]
    },
    "a remark": {"subtype": "file_comment", "comment": {"comment": "a remark"}},
    "Invoice\nIt is due": {"files": [{"subject": "Invoice", "plain_text": "It is due"}]},
    "after a space": {"text": " ", "attachments": [{"text": "after a space"}]},
    "the usual": {"text": "the usual", "attachments": [{"text": "a link's preview"}]},
    "€" * ((128 << 10) // 3): {"attachments": [{"text": "€" * 50_000}]},
}


def test_slacks_blocks_and_attachments_are_read(store: Store, tmp_path: Path) -> None:
    day = [said(f"1704150000.{n:06}", "") | more for n, more in enumerate(SLACK.values())]
    store.add(write_folder(tmp_path / "export", {DAY: day}))

    assert store.column("content") == list(SLACK)


def plain(text: str) -> Json:
    return typed("plain", text)


def test_telegrams_rich_messages_polls_and_places_are_read(store: Store) -> None:
    formula = {"type": "math", "source": "x^2"}
    link = typed("text_link", plain("notes"), href="https://example.com")
    blocks = [
        typed("heading", plain("Plan"), level=1),
        typed("paragraph", typed("concat", [typed("bold", link), plain(" on "), formula])),
        {"type": "list", "items": [{"text": plain("a")}, {"blocks": [typed("code", plain("b"))]}]},
        {"type": "table", "rows": [{"cells": [{"text": plain("tea")}, {"text": plain("2")}]}]},
        {"type": "details", "title": plain("More"), "blocks": [{"type": "math", "formula": "e"}]},
        {"type": "photo", "photo": "a.jpg", "caption": {"text": plain("c"), "credit": plain("d")}},
    ]
    shown = {
        "Plan\nnotes on x^2\na\nb\ntea | 2\nMore\ne\nc\nd": {"rich_message": {"blocks": blocks}},
        "Lunch?\nyes\nno": {
            "poll": {"question": "Lunch?", "answers": [{"text": "yes"}, {"text": ["n", "o"]}]}
        },
        "Chores\nshop": {"todo_list": {"title": "Chores", "answers": [{"text": "shop"}]}},
        "Station\n1 Main St": {"place_name": "Station", "address": "1 Main St"},
        "Tea\nGreen": {"invoice_information": json.dumps({"title": "Tea", "description": "Green"})},
    }
    messages = [posted(n, "", **more) for n, more in enumerate(shown.values())]
    store.add("-", stdin=as_bytes(chat(1, *messages)))

    assert store.column("content") == list(shown)


EMBED = {
    "title": "Release",
    "description": "It is out",
    "author": {"name": "CI"},
    "fields": [{"name": "Tag", "value": "v2"}],
    "footer": {"text": "today"},
}
EMBED_TEXT = "CI\nRelease\nIt is out\nTag: v2\ntoday"


def test_discords_forwards_and_embeds_are_read(store: Store) -> None:
    forward = {"content": "passed on", "embeds": [{"title": "with this"}]}
    export = channel_of(
        exported("2023-03-04T10:00:00Z", "", embeds=[EMBED]),
        exported("2023-03-04T10:01:00Z", "", forwardedMessage=forward),
        exported("2023-03-04T10:02:00Z", "a link", embeds=[EMBED]),
    )
    store.add("-", stdin=as_bytes(export))

    assert store.column("content") == [EMBED_TEXT, "passed on\nwith this", "a link"]


@pytest.mark.parametrize("order", ["csv json", "json csv", "csv+json", "json package"])
def test_an_embed_is_one_message_in_forms_that_lack_it(
    store: Store, tmp_path: Path, order: str
) -> None:
    message = exported("2023-03-04T10:00:00.123Z", "", embeds=[EMBED])
    table = f"AuthorID,Author,Date,Content\n{OWNER},user1,{message['timestamp']},\n"
    package = {
        "Account/user.json": {"id": OWNER},
        f"Messages/c{CHANNEL}/messages.json": [{"ID": message["id"], "Timestamp": "0"}],
    }
    forms = {
        "csv": write(tmp_path / f"a [{CHANNEL}].csv", table),
        "json": write(tmp_path / "a.json", channel_of(message)),
        "package": write_folder(tmp_path / "package", package),
    }
    for names in order.split() * 2:
        store.add(*(forms[name] for name in names.split("+")))

    assert store.column("content") == [EMBED_TEXT]


def test_importing_again_completes_what_was_stored_empty_and_not_changed_since(
    server: Server, tmp_path: Path
) -> None:
    stamps = [f"170415000{n}.000100" for n in range(5)]
    bare = [said(ts, "") for ts in stamps]
    server.cli("import", write_folder(tmp_path / "export", {DAY: bare}))
    backup = server.cli("export").stdout

    http = server.http()
    paths = [channel_path("general", f"messages/{each['id']}") for each in http.history("general")]
    http.call("PATCH", paths[1], {"content": "edited"})
    http.call("PATCH", paths[2], {"metadata": {"seen": True}})
    http.call("DELETE", paths[3])

    whole = [each | {"attachments": [{"text": f"card {n}"}]} for n, each in enumerate(bare)]
    export = write_folder(tmp_path / "export", {DAY: whole})
    assert "and completed: 2" in server.cli("import", export, "--dry-run").stdout
    assert http.history("general")[0]["content"] == ""

    for turn, source in enumerate([export, export, write(tmp_path / "backup.jsonl", backup)]):
        summary = server.cli("import", source).stdout
        assert ("completed" in summary) == (turn == 0)
        assert "0 added, 4 already there, 1 left deleted" in summary

        history = http.history("general")
        assert [each["content"] for each in history] == ["card 0", "edited", "", "card 4"]
        assert "edited_timestamp" not in history[0]
        assert history[2]["metadata"] == {"seen": True}

    assert http.call("PATCH", paths[0], {"content": "later"}) == http.history("general")[0]


def test_slacks_edit_log_changes_messages_and_adds_none(store: Store, tmp_path: Path) -> None:
    def logged(second: int, kind: str, text: str, **more: object) -> Json:
        return said(f"17041600{second:02}.000000", text, subtype=f"message_{kind}", **more)

    ts = [f"170415000{n}.000100" for n in range(6)]
    messages = [
        said(ts[0], "third", edited={"ts": "1704160002.000000"}),
        said(ts[1], "stale"),
        said(ts[2], "withdrawn"),
        said(ts[3], "This message was deleted.", subtype="tombstone"),
    ]
    log = [
        logged(1, "changed", "second", original_ts=ts[0], previous={"text": "first"}),
        logged(2, "changed", "third", original_ts=ts[0], previous={"text": "second"}),
        logged(3, "changed", "", message=said(ts[1], "fresh")),
        logged(4, "deleted", "", deleted_ts=ts[2]),
        logged(5, "changed", "secret", original_ts=ts[3]),
        logged(6, "changed", "only here", original=said(ts[4], "old", thread_ts=ts[0])),
        logged(7, "changed", "gone", original=said(ts[5], "going")),
        logged(8, "deleted", "", original=said(ts[5], "gone")),
    ]
    export = write_folder(tmp_path / "export", {DAY: messages, "general/2024-01-02.json": log})
    store.add(export)

    assert store.column("content") == ["third", "fresh", messages[3]["text"], "only here"]
    assert [metadata["ts"] for metadata in store.column("metadata")] == [*ts[:2], *ts[3:5]]
    assert store.column("edited_timestamp")[1] == "2024-01-02T01:46:43.000Z"
    assert store.replies() == {"only here": "third"}
    assert store.add(export) == {"already_there": 4}


def test_telegrams_own_escapes_are_read(store: Store) -> None:
    nameless = posted(2, r"C:\x01 BREAK", reply_to_message_id=1)
    del nameless["from_id"]
    export = as_bytes(chat(1, posted(1, "pageFEEDbreak"), nameless))
    for word, escape in [
        (b"FEED", rb"\x0C"),
        (b"Chat", rb"Ch\x01at"),
        (b'user1"', rb'u\x101"'),
        (b"BREAK", b"\\u2028\x80\xa8"),
    ]:
        export = export.replace(word, escape)
    store.add("-", stdin=export)

    assert store.replies() == {"C:\\x01 \u2028": "page\fbreak"}
    assert store.column("author_id") == ["user11", r"u\x101"]
    assert store.column("metadata")[0] == {"id": 1, "from": "u\x101", "channel_name": "Ch\x01at"}


def test_half_a_surrogate_pair_costs_one_character(store: Store, tmp_path: Path) -> None:
    # Long enough that escapes fall across the blocks in which a file is read.
    texts = ["cut \ud83d", "\ude00\ud83d\ud83d\ude00 \\ud83d", *["\ud83d\ude00\ud83d." * 999] * 80]
    day = [said(f"1704150000.{n:06}", text) for n, text in enumerate(texts)]
    day[0]["attachments"] = [{"text": "preview \ud83d"}]
    line = {"channel_id": "own", "author_id": "u1", "content": texts[0], "id": "1"}
    store.add(
        write_folder(tmp_path / "export", {DAY: json.dumps(day)}),
        write(tmp_path / "own.jsonl", json.dumps(line)),
    )

    expected = ["cut \ufffd", "\ufffd\ufffd😀 \\ud83d", *["😀\ufffd." * 999] * 80, "cut \ufffd"]
    assert store.column("content") == expected
