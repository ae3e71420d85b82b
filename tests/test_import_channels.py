"""`levee import` neither merges two channels nor splits one."""

import json
import unicodedata
from collections.abc import Callable
from pathlib import Path

import pytest
from harness import levee
from import_support import (
    PACKINGS,
    Files,
    Json,
    Store,
    chat,
    posted,
    said,
    write,
    write_folder,
    write_zip,
)


def workspace(
    *channels: tuple[str, str, str], second: int = 0, **more: object
) -> dict[str, object]:
    """Each channel is an ID, a name and the text of its one message."""
    index = [{"id": key, "name": name} for key, name, _ in channels]
    days = {
        f"{name}/2024-01-01.json": [said(f"17041500{second:02}.00010{n}", text, **more)]
        for n, (_, name, text) in enumerate(channels)
    }
    return {"channels.json": index, **days}


def without_index(files: Files) -> Files:
    return {name: content for name, content in files.items() if name != "channels.json"}


def within(folder: str, files: Files) -> dict[str, object]:
    return {f"{folder}/{name}": content for name, content in files.items()}


SALES = workspace(("C1", "general", "for sales"), team="T1")
LEGAL = workspace(("C2", "general", "for legal"), ("C3", "cases", "a case"), second=1, team="T2")
GRID = {
    **within("teams/sales", SALES),
    **within("teams/legal", LEGAL),
    **workspace(("C4", "general", "for all"), second=2),
    "org_users.json": [{"id": "U1", "name": "user1"}],
}


@pytest.mark.parametrize("pack", PACKINGS)
@pytest.mark.parametrize("account", ["", "sales"])
def test_the_workspaces_of_a_grid_stay_apart(
    store: Store, tmp_path: Path, pack: Callable[[Path, Files], Path], account: str
) -> None:
    flags, prefix = (["--account", account], f"{account}/") if account else ([], "")
    for _ in range(2):
        store.add(pack(tmp_path / "grid", GRID), *flags)

    assert store.contents() == {
        f"{prefix}general": ["for all"],
        f"{prefix}legal/cases": ["a case"],
        f"{prefix}legal/general": ["for legal"],
        f"{prefix}sales/general": ["for sales"],
    }
    assert [each["author"] for each in store.column("metadata")] == [{"name": "user1"}] * 4


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (SALES, LEGAL),
        (without_index(SALES), LEGAL),
        (SALES, without_index(LEGAL)),
        (workspace(("C1", "general", "for sales")), LEGAL),
        (
            without_index(workspace(("C1", "general", "for sales"), user="U9")),
            LEGAL | {"users.json": [{"id": "U1"}]},
        ),
    ],
    ids=["both listed", "second listed", "first listed", "by ID alone", "by authors alone"],
)
def test_a_second_workspace_needs_an_account(
    store: Store, tmp_path: Path, first: Files, second: Files
) -> None:
    store.add(write_zip(tmp_path / "first", first))
    legal = write_zip(tmp_path / "second", second)

    outcome = store.attempt(legal)
    assert (outcome.status, store.contents()) == (1, {"general": ["for sales"]})
    assert "'general' holds another Slack channel's messages" in outcome.errors
    assert "--account" in outcome.errors

    store.add(legal, "--account", "legal")
    assert store.contents() == {
        "general": ["for sales"],
        "legal/cases": ["a case"],
        "legal/general": ["for legal"],
    }


@pytest.mark.parametrize("paths", [["."], ["a", "b"], ["a/general", "b/general"]], ids=str)
def test_two_workspaces_in_one_import_do_not_merge(
    store: Store, tmp_path: Path, paths: list[str]
) -> None:
    other = workspace(("C2", "general", "for legal"), second=1)
    both = write_folder(tmp_path / "both", within("a", SALES) | within("b", other))
    outcome = store.attempt(*(both / path for path in paths))

    assert (outcome.status, store.contents()) == (1, {"general": ["for sales"]})
    assert "--account" in outcome.errors


@pytest.mark.parametrize("flags", [[], ["--account", "acme"]], ids=str)
def test_a_renamed_channel_stays_one(store: Store, tmp_path: Path, flags: list[str]) -> None:
    store.add(write_zip(tmp_path / "a", workspace(("C1", "old", "before"))), *flags)
    later = write_zip(tmp_path / "b", workspace(("C1", "new", "after"), second=9))
    outcome = store.attempt(later, *flags)

    name = "acme/old" if flags else "old"
    assert (outcome.status, store.contents()) == (0, {name: ["before", "after"]})
    assert f"goes into '{name}'" in outcome.errors


def test_a_channel_is_not_followed_into_another_account(store: Store, tmp_path: Path) -> None:
    for account in "ab":
        store.add(write_zip(tmp_path / "sales", SALES), "--account", account)
    assert store.contents() == {"a/general": ["for sales"], "b/general": ["for sales"]}


def test_a_name_that_passes_to_a_new_channel_needs_a_flag(store: Store, tmp_path: Path) -> None:
    store.add(write_zip(tmp_path / "a", workspace(("C1", "news", "first"))))
    files = workspace(("C1", "old-news", "second"), ("C2", "news", "other"), second=9)
    later = write_folder(tmp_path / "b", files)

    outcome = store.attempt(later)
    assert (outcome.status, store.contents()) == (1, {"news": ["first", "second"]})
    assert "import its folder with --channel" in outcome.errors

    store.add(later / "news", "--channel", "news-2")
    store.add(later)
    assert store.contents() == {"news": ["first", "second"], "news-2": ["other"]}


@pytest.mark.parametrize(
    ("folder", "is_listed"),
    [
        (unicodedata.normalize("NFD", "café"), True),
        (unicodedata.normalize("NFD", "café"), False),
        ("café".encode().decode("cp437"), True),
    ],
    ids=["macOS", "macOS without the index", "Windows"],
)
def test_an_unpacked_folder_is_the_same_channel_as_in_the_zip(
    store: Store, tmp_path: Path, folder: str, is_listed: bool
) -> None:
    files = workspace(("C1", "café", "hello"))
    packed = files if is_listed else without_index(files)
    unpacked = {name.replace("café", folder): content for name, content in packed.items()}

    store.add(write_folder(tmp_path / "unpacked", unpacked))
    store.add(write_zip(tmp_path / "packed", packed))
    assert store.contents() == {"café": ["hello"]}


def store_without_ids(store: Store, tmp_path: Path, channel: str, files: Files) -> None:
    """As Levee 0.1 stored an export's first channel: without the ID that the index gives it."""
    day = write(tmp_path / "day.json", next(iter(without_index(files).values())))
    store.add(day, "--channel", channel)


@pytest.mark.parametrize("stored_as", ["renamed", unicodedata.normalize("NFD", "café")])
def test_a_channel_stored_without_its_id_is_known_by_its_messages(
    store: Store, tmp_path: Path, stored_as: str
) -> None:
    files = workspace(("C1", "café", "hello"))
    store_without_ids(store, tmp_path, stored_as, files)

    later = {"café/2024-01-02.json": [said("1704240000.000100", "again")]}
    store.add(write_zip(tmp_path / "export", files | later))
    assert store.contents() == {stored_as: ["hello", "again"]}


def test_channels_that_were_merged_are_imported_apart(store: Store, tmp_path: Path) -> None:
    for files in (SALES, LEGAL):
        store_without_ids(store, tmp_path, "general", files)

    grid = within("teams/sales", SALES) | within("teams/legal", LEGAL)
    store.add(write_zip(tmp_path / "grid", grid))
    assert store.contents() == {
        "general": ["for sales", "for legal"],
        "legal/cases": ["a case"],
        "legal/general": ["for legal"],
        "sales/general": ["for sales"],
    }


def test_two_peoples_telegram_chats_with_a_third_stay_apart(store: Store, tmp_path: Path) -> None:
    def chat_of(owner: str, second: int) -> Path:
        messages = [
            posted(1, f"to {owner}", second, from_id="user7"),
            posted(2, f"from {owner}", second, from_id=owner),
        ]
        return write(tmp_path / f"{owner}.json", chat(7, *messages) | {"type": "personal_chat"})

    store.add(chat_of("user1", 0))
    outcome = store.attempt(chat_of("user2", 5))
    assert outcome.status == 1
    assert "--account" in outcome.errors

    store.add(chat_of("user2", 5), "--account", "two")
    store.add(chat_of("user1", 0))
    assert store.contents() == {
        "7": ["to user1", "from user1"],
        "two/7": ["to user2", "from user2"],
    }


def test_old_telegram_chats_of_one_name_do_not_merge(store: Store, tmp_path: Path) -> None:
    chats = [{"name": "Work", "messages": [posted(n, f"chat {n}")]} for n in (1, 2)]
    outcome = store.attempt(write(tmp_path / "result.json", {"chats": {"list": chats}}))

    assert (outcome.status, store.contents()) == (1, {"Work": ["chat 1"]})
    assert "an earlier chat is also called 'Work'" in outcome.errors


def own_lines(*channels: str) -> bytes:
    lines: list[Json] = [
        {"channel_id": channel, "author_id": f"u{n}", "content": channel, "id": str(n)}
        for n, channel in enumerate(channels)
    ]
    return "\n".join(map(json.dumps, lines)).encode()


def test_an_account_is_exported_and_imported_by_itself(store: Store, tmp_path: Path) -> None:
    def exported(*flags: str) -> list[str]:
        lines = levee("export", "--data", store.data, *flags).stdout.splitlines()
        return [json.loads(line)["channel_id"] for line in lines]

    store.add("-", stdin=own_lines("general", "acme2/general"))
    store.add("-", "--account", "acme", stdin=own_lines("general", "acme/news"))

    assert exported("--account", "acme") == ["acme/general", "acme/news"]
    assert exported("--account", "acme", "--channel", "general") == ["acme/general"]
    assert exported("--account", "acme", "--author", "u1") == ["acme/news"]
    assert exported("--account", "default") == ["general"]

    typo = levee("export", "--data", store.data, "--account", "acm", check=False)
    assert "account 'acm' has no channels" in typo.stderr

    copy = Store(tmp_path / "copy")
    outcome = copy.attempt("-", "--account", "acme", stdin=own_lines("news", "acme/news"))
    assert (outcome.status, copy.messages()) == (1, [])
    assert "would merge its channels 'acme/news' and 'news'" in outcome.errors


@pytest.mark.parametrize(
    "flag",
    [
        "--channel=legal",
        "--author=u1",
        "--timezone=UTC",
        "--date-order=dmy",
        "--map=content=text",
        "--encoding=windows-1252",
        "--quoting=none",
        "--table=messages_2",
    ],
)
def test_a_flag_without_effect_is_an_error(store: Store, tmp_path: Path, flag: str) -> None:
    store.add("-")
    outcome = store.attempt(write_zip(tmp_path / "legal", LEGAL), flag)

    assert (outcome.status, store.messages()) == (2 if "table" in flag else 1, [])
    assert flag.split("=")[0] in outcome.errors
    assert "no effect" in outcome.errors
