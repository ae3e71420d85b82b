"""`levee import` with Telegram Desktop's JSON."""

from pathlib import Path

import pytest
from import_support import NOON, Store, as_bytes, chat, posted, write, write_folder


def test_a_chat_keeps_its_order_parts_edits_and_replies(store: Store, tmp_path: Path) -> None:
    link = {"type": "text_link", "text": "this", "href": "https://example.com"}
    joined = {"id": 1, "type": "service", "date_unixtime": str(NOON), "action": "join_group"}
    export = chat(
        7,
        posted(-999_999_991, "old"),
        posted(-999_999_990, ["see ", link, "!"]),
        joined | {"actor": "user2", "actor_id": "user22", "text": ""},
        posted(2, "yes", 5, reply_to_message_id=-999_999_990, edited_unixtime=str(NOON + 60)),
        posted(3, "elsewhere", 6, reply_to_message_id=2, reply_to_peer_id="channel9"),
        posted(4, "orphan", 7, reply_to_message_id=-5),
    )
    assert store.add(write(tmp_path / "result.json", export)) == {"added": 6}

    messages = store.messages()
    assert store.column("content") == ["old", "see this!", "", "yes", "elsewhere", "orphan"]
    assert store.replies() == {"yes": "see this!"}
    assert {message["timestamp"] for message in messages[:3]} == {"2023-11-15T12:00:00.000Z"}
    assert messages[1]["metadata"]["text_entities"] == ["see ", link, "!"]
    assert (messages[2]["author_id"], messages[2]["metadata"]["action"]) == ("user22", "join_group")
    assert messages[3]["edited_timestamp"] == "2023-11-15T12:01:00.000Z"
    assert messages[5]["metadata"]["reply_to_message_id"] == -5


def test_an_account_keeps_apart_the_chats_that_share_ids(store: Store, tmp_path: Path) -> None:
    one = chat(1, posted(5, "one"), posted(6, "to one", 1, reply_to_message_id=5))
    two = chat(2, posted(5, "two", 2), posted(6, "to two", 3, reply_to_message_id=5))
    account = {
        "about": "An export",
        "contacts": {"list": [{"date": "2020-01-01T00:00:00"}]},
        "chats": {"list": [one, chat(3)]},
        "left_chats": {"list": [dict(reversed(two.items()))]},
    }
    attachment = "channel,author,timestamp,text\nc,u1,2020-01-01T00:00:00Z,not a message\n"
    export = {"result.json": account, "chats/chat_1/files/sent.csv": attachment}

    assert store.add(write_folder(tmp_path / "export", export)) == {"added": 4, "skipped_files": 1}
    assert store.column("channel_id") == ["1", "1", "2", "2"]
    assert store.replies() == {"to one": "one", "to two": "two"}
    assert store.add(write(tmp_path / "one.json", one)) == {"already_there": 2}


def test_an_old_file_needs_a_zone_and_follows_its_clock_back(store: Store, tmp_path: Path) -> None:
    never = {"edited": "1970-01-01T01:00:00", "from_id": 11}
    messages = [
        {"id": number, "date": f"2018-10-28T{clock}:00", "text": clock} | never
        for number, clock in enumerate(["01:59", "02:50", "02:10", "02:55", "03:00"])
    ]
    file = write(tmp_path / "result.json", chat(1, *messages))

    outcome = store.attempt(file)
    assert (outcome.status, outcome.counts) == (1, {"failed_files": 1})
    assert "give --timezone" in outcome.errors

    store.add(file, "--timezone", "Europe/Berlin")
    clocks = [time[11:16] for time in store.column("timestamp")]
    assert clocks == ["23:59", "00:50", "01:10", "01:55", "02:00"]
    assert store.column("edited_timestamp") == [None] * 5


def test_records_and_replies_span_the_blocks_of_a_long_file(store: Store, tmp_path: Path) -> None:
    texts = [f'{number} é"\\' + "x" * (number % 700) for number in range(12_000)]
    messages = [
        posted(number, text, number // 3, reply_to_message_id=number // 2)
        for number, text in enumerate(texts)
    ]
    huge = posted(99_999, "x" * (3 << 20))
    outcome = store.attempt(write(tmp_path / "a.json", chat(1, *messages[:9], huge, *messages[9:])))

    assert outcome.counts == {"added": 12_000, "refused": 1}
    assert "line 96, record 10: the record is over 2 MiB" in outcome.errors
    assert store.column("content") == texts
    assert store.replies() == {text: texts[number // 2] for number, text in enumerate(texts)}


def test_a_reply_finds_a_parent_from_an_earlier_import(store: Store, tmp_path: Path) -> None:
    store.add(write(tmp_path / "a.json", chat(1, posted(5, "question"))))
    store.add(write(tmp_path / "b.json", chat(2, posted(5, "in another chat"))))
    store.add(write(tmp_path / "c.json", chat(1, posted(9, "answer", 60, reply_to_message_id=5))))

    assert store.replies() == {"answer": "question"}


@pytest.mark.parametrize(
    "spoiled",
    [
        rb'"a \q b"',
        b'"two\nlines"',
        b'"a" "b"',
        b'"a",',
        b"NaN",
        b"[{]}",
        b"[" * 9999 + b"]" * 9999,
    ],
    ids=["escape", "line break", "no comma", "last comma", "not a value", "crossed", "deep"],
)
def test_malformed_json_in_a_record_costs_only_that_record(store: Store, spoiled: bytes) -> None:
    export = as_bytes(chat(1, posted(1, "} before ["), posted(2, "HERE"), posted(3, "after")))
    outcome = store.attempt("-", stdin=export.replace(b'"HERE"', spoiled))

    assert (outcome.status, outcome.counts) == (1, {"added": 2, "refused": 1})
    assert "line 15, record 2: " in outcome.errors
    assert store.column("content") == ["} before [", "after"]


def test_a_message_that_telegram_could_not_export_is_named(store: Store) -> None:
    outcome = store.attempt("-", stdin=as_bytes(chat(1, {"id": 8, "type": "unsupported"})))
    assert "gave message 8 no time or text" in outcome.errors
