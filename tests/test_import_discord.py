"""`levee import` with DiscordChatExporter's files, and with Discord's own data package."""

import json
from collections.abc import Callable
from pathlib import Path

import pytest
from import_support import (
    CHANNEL,
    OWNER,
    PACKINGS,
    Files,
    Store,
    channel_of,
    exported,
    snowflake,
    write,
    write_folder,
)

QUESTION = exported("2023-03-04T10:00:00.123+05:30", "question")
ANSWER = exported(
    "2023-03-04T00:00:00.5-05:00",
    "answer",
    type="Reply",
    timestampEdited="2023-03-04T00:01:00.1234567-05:00",
    reference={"messageId": QUESTION["id"], "channelId": CHANNEL},
)
PIN = exported(
    "2023-03-04T06:00:00+00:00",
    "Pinned a message.",
    type="ChannelPinnedMessage",
    reference={"messageId": QUESTION["id"], "channelId": CHANNEL},
)


def test_an_export_keeps_its_ids_times_edits_and_replies(store: Store, tmp_path: Path) -> None:
    assert store.add(write(tmp_path / "a.json", channel_of(QUESTION, ANSWER, PIN))) == {"added": 3}

    assert store.column("id") == [QUESTION["id"], ANSWER["id"], PIN["id"]]
    assert store.replies() == {"answer": "question"}
    assert store.messages()[1] == {
        "id": ANSWER["id"],
        "channel_id": CHANNEL,
        "author_id": OWNER,
        "content": "answer",
        "timestamp": "2023-03-04T05:00:00.500Z",
        "edited_timestamp": "2023-03-04T05:01:00.123Z",
        "reply_to": QUESTION["id"],
        "metadata": {
            "type": "Reply",
            "author": ANSWER["author"],
            "channel_name": "general",
            "guild_name": "Guild",
        },
    }


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": channel_of(QUESTION), "a [part 2].json": channel_of(ANSWER, PIN)},
        {"newest first.json": channel_of(PIN, ANSWER, QUESTION)},
        {"moved.json": dict(reversed(channel_of(QUESTION, ANSWER, PIN).items()))},
        {"ONE LINE.JSON": "\ufeff" + json.dumps(channel_of(QUESTION, ANSWER, PIN))},
    ],
    ids=lambda files: next(iter(files)),
)
def test_other_layouts_give_the_same_messages(store: Store, tmp_path: Path, files: Files) -> None:
    clean = Store(tmp_path / "clean")
    clean.add(write(tmp_path / "a.json", channel_of(QUESTION, ANSWER, PIN)))

    assert store.add(write_folder(tmp_path / "export", files)) == {"added": 3}
    assert store.messages() == clean.messages()


def test_a_time_that_is_not_the_ids_is_kept_as_metadata(store: Store, tmp_path: Path) -> None:
    odd = QUESTION | {"timestamp": "2020-01-01T00:00:00+00:00"}
    outcome = store.attempt(write(tmp_path / "a.json", channel_of(odd)))

    assert (outcome.status, outcome.counts) == (0, {"added": 1})
    assert "the ID was kept" in outcome.errors
    assert store.column("metadata")[0]["timestamp"] == odd["timestamp"]


def test_a_message_outlives_metadata_that_is_too_large(store: Store, tmp_path: Path) -> None:
    popular = QUESTION | {"reactions": [{"users": [{"id": OWNER}] * 9000}]}
    outcome = store.attempt(write(tmp_path / "a.json", channel_of(popular)))

    assert "metadata over 128 KiB" in outcome.errors
    [metadata] = store.column("metadata")
    assert (metadata["omitted"], metadata["author"]) == (["reactions"], QUESTION["author"])


def test_a_table_takes_its_channel_from_its_name(store: Store, tmp_path: Path) -> None:
    table = (
        "AuthorID,Author,Date,Content,Attachments,Reactions\r\n"
        f'"{OWNER}","user1","2023-03-04T10:00:00.1230000+05:30","say ""hi""\nnow","","tada (2)"\r\n'
    )
    file = write(tmp_path / f"Guild [1] - general [{CHANNEL}] (after 2023-01-01).csv", table)
    store.add(file)

    [message] = store.messages()
    del message["id"]
    assert message == {
        "channel_id": CHANNEL,
        "author_id": OWNER,
        "content": 'say "hi"\nnow',
        "timestamp": "2023-03-04T04:30:00.123Z",
        "metadata": {"author": "user1", "reactions": "tada (2)"},
        "reactions": [{"emoji": "tada", "count": 2}],
    }
    assert store.add(write(file, table.replace("(2)", "(3)"))) == {"already_there": 1}
    assert "give --channel" in store.attempt(write(tmp_path / "renamed.csv", table)).errors


@pytest.mark.parametrize("order", [["csv", "json"], ["json", "csv"]], ids=" then ".join)
def test_a_channel_in_both_forms_is_added_once(
    store: Store, tmp_path: Path, order: list[str]
) -> None:
    forms = {
        "csv": f"AuthorID,Author,Date,Content\n{OWNER},user1,{QUESTION['timestamp']},question\n",
        "json": channel_of(QUESTION),
    }
    first, second = (write(tmp_path / f"a [{CHANNEL}].{form}", forms[form]) for form in order)

    assert store.add(first) == {"added": 1}
    assert store.add(second) == {"already_there": 1}


def test_equal_messages_with_ids_of_their_own_are_both_kept(store: Store, tmp_path: Path) -> None:
    twin = QUESTION | {"id": str(int(QUESTION["id"]) + 1)}

    for message in [QUESTION, twin]:
        assert store.add(write(tmp_path / "a.json", channel_of(message))) == {"added": 1}


def test_only_a_discord_id_in_a_name_wins_over_the_flag(store: Store, tmp_path: Path) -> None:
    table = "author,date,content\nuser1,2024-01-31T09:00:00Z,hello\n"
    files = {"log [2024].csv": table, f"log [{CHANNEL}].csv": table}

    store.add(write_folder(tmp_path / "logs", files), "--channel", "general")
    assert store.column("channel_id") == [CHANNEL, "general"]


def old_table(*rows: tuple[str, str]) -> str:
    lines = [f'"user1#0001";"08-Jan-20 {clock}";"{content}";"";\n' for clock, content in rows]
    return "Author;Date;Content;Attachments;\n" + "".join(lines)


OLD_ROWS = [
    ("12:05 AM", "early"),
    ("06:45 PM", "first"),
    ("06:45 PM", "same"),
    ("06:45 PM", "same"),
    ("06:45 PM", "last"),
    ("06:46 PM", "late"),
]


@pytest.mark.parametrize("rows", [OLD_ROWS, OLD_ROWS[::-1]], ids=["oldest first", "newest first"])
@pytest.mark.parametrize(
    "marks", [["", " [part 2]", " [part 3]"], [" [1 of 3]", " [2 of 3]", " [3 of 3]"]], ids=str
)
def test_an_old_table_in_parts_keeps_its_order_and_its_identical_rows(
    store: Store, tmp_path: Path, rows: list[tuple[str, str]], marks: list[str]
) -> None:
    parts = {
        f"general [{CHANNEL}]{mark}.csv": old_table(*part)
        for mark, part in zip(marks, [rows[:3], rows[3:5], rows[5:]], strict=True)
    }
    export = write_folder(tmp_path / "export", parts)
    assert "give --timezone" in store.attempt(export).errors

    assert store.add(export, "--timezone", "America/New_York") == {"added": 6}
    assert store.column("content") == [content for _, content in OLD_ROWS]
    assert store.column("timestamp")[:2] == ["2020-01-08T05:05:00.000Z", "2020-01-08T23:45:00.000Z"]
    assert set(store.column("author_id")) == {"user1#0001"}

    whole = write(tmp_path / f"general [{CHANNEL}].csv", old_table(*rows))
    assert store.add(whole, "--timezone", "America/New_York") == {"already_there": 6}


SENT = snowflake("2023-03-04T10:00:00.789+00:00", counter=4095)


def package(account: str, folder: str, file: str) -> Files:
    record = {"ID": SENT, "Timestamp": "2023-03-04 10:00:00", "Contents": "a, b"}
    messages = {
        "messages.json": json.dumps([record | {"Attachments": "a.png"}]),
        "messages.csv": "ID,Timestamp,Contents,Attachments\n"
        f'{SENT},2023-03-04 10:00:00.789000+00:00,"a, b",a.png\n',
    }
    return {
        f"{folder}/{file}": messages[file],
        f"{folder}/channel.json": json.dumps({"id": CHANNEL, "name": "general"}),
        "Activity/events.json": '{"event_type": "open"}\n{"event_type": "close"}\n',
        f"{account}/user.json": json.dumps({"id": OWNER, "relationships": [{"id": "9"}]}),
    }


@pytest.mark.parametrize("pack", PACKINGS)
@pytest.mark.parametrize(
    "layout",
    [
        ("Account", f"Messages/c{CHANNEL}", "messages.json"),
        ("Tài khoản", f"Tin nhắn/c{CHANNEL}", "messages.json"),
        ("account", f"messages/{CHANNEL}", "messages.csv"),
    ],
    ids=["new", "translated", "old"],
)
def test_a_data_package_is_by_the_owner_of_its_account(
    store: Store, tmp_path: Path, pack: Callable[[Path, Files], Path], layout: tuple[str, str, str]
) -> None:
    export = pack(tmp_path / "package", package(*layout))

    assert store.add(export) == {"added": 1, "skipped_files": 1}
    assert store.messages() == [
        {
            "id": str(SENT),
            "channel_id": CHANNEL,
            "author_id": OWNER,
            "content": "a, b",
            "timestamp": "2023-03-04T10:00:00.789Z",
            "metadata": {"attachments": "a.png", "channel_name": "general"},
        }
    ]
    assert store.add(export) == {"already_there": 1, "skipped_files": 1}


def test_a_package_without_its_account_needs_an_author(store: Store, tmp_path: Path) -> None:
    files = package("Account", f"Messages/c{CHANNEL}", "messages.json")
    messages = write_folder(tmp_path / "package", files) / "Messages"

    outcome = store.attempt(messages)
    assert (outcome.status, outcome.counts) == (1, {"failed_files": 1})
    assert "give --author" in outcome.errors

    store.add(messages, "--author", "user1")
    assert store.column("author_id") == ["user1"]
