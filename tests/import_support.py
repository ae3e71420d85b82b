"""What the tests of the importers share."""

import io
import json
import tarfile
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from harness import levee

Json = dict[str, Any]
Files = Mapping[str, Any]

DISCORD_EPOCH_MS = 1_420_070_400_000
CHANNEL = "700000000000000001"  # On Discord.
OWNER = "500000000000000001"
NOON = 1_700_049_600  # 2023-11-15T12:00:00Z


@dataclass
class Outcome:
    counts: dict[str, int]  # Those of the summary that aren't 0, without the total and `chat`.
    status: int
    errors: str
    chat: dict[str, int]  # The same for the counts of chat records.


@dataclass
class Store:
    """A stopped store."""

    data: Path

    def attempt(self, *arguments: object, stdin: bytes = b"") -> Outcome:
        done = levee("import", "--data", self.data, "--json", *arguments, stdin=stdin, check=False)
        summary = json.loads(done.stdout or "{}")
        counts = {name: count for name, count in summary.items() if count and name != "read"}
        chat = {name: counts.pop(name) for name in list(counts) if name.startswith("chat_")}
        return Outcome(counts, done.returncode, done.stderr, chat)

    def add(self, *arguments: object, stdin: bytes = b"") -> dict[str, int]:
        """An import that must succeed."""
        outcome = self.attempt(*arguments, stdin=stdin)
        assert outcome.status == 0, outcome.errors
        return outcome.counts

    def lines(self) -> list[Json]:
        lines = levee("export", "--data", self.data).stdout.split("\n")
        return [json.loads(line) for line in lines if line]

    def messages(self) -> list[Json]:
        return [line for line in self.lines() if "content" in line]

    def chat_records(self, kind: str) -> list[Json]:
        """The export's lines of one kind: reaction, pin, member or channel."""
        return [line[kind] for line in self.lines() if kind in line]

    def column(self, field: str) -> list[Any]:
        return [message.get(field) for message in self.messages()]

    def contents(self) -> dict[str, list[str]]:
        """By channel."""
        channels: dict[str, list[str]] = {}
        for message in self.messages():
            channels.setdefault(message["channel_id"], []).append(message["content"])
        return channels

    def replies(self) -> dict[str, str]:
        """The content of each reply, and that of the message it answers."""
        messages = self.messages()
        contents = {(each["channel_id"], each["id"]): each["content"] for each in messages}
        return {
            each["content"]: contents[each["channel_id"], each["reply_to"]]
            for each in messages
            if "reply_to" in each
        }


def snowflake(time: str, counter: int = 1) -> int:
    milliseconds = round(datetime.fromisoformat(time).timestamp() * 1000)
    return (milliseconds - DISCORD_EPOCH_MS << 22) + counter


def said(ts: str, text: str | None, **more: object) -> Json:
    """A message of Slack's."""
    return {"type": "message", "user": "U1", "text": text, "ts": ts} | more


def exported(time: str, content: str, **more: object) -> Json:
    """A message of DiscordChatExporter's."""
    author = {"id": OWNER, "name": "user1"}
    message = {"id": str(snowflake(time)), "type": "Default", "timestamp": time}
    return message | {"timestampEdited": None, "content": content, "author": author} | more


def channel_of(*messages: Json) -> Json:
    return {
        "guild": {"id": "600000000000000001", "name": "Guild"},
        "channel": {"id": CHANNEL, "name": "general"},
        "messages": messages,
        "messageCount": len(messages),
    }


def posted(number: int, text: object, seconds: int = 0, **more: object) -> Json:
    """A message of Telegram's."""
    times = {"date": "2023-11-15T15:00:00", "date_unixtime": str(NOON + seconds)}
    sender = {"from": "user1", "from_id": "user11"}
    return {"id": number, "type": "message"} | times | sender | {"text": text} | more


def chat(number: int, *messages: Json) -> Json:
    return {"name": "Chat", "type": "private_group", "id": number, "messages": messages}


def as_bytes(content: Any) -> bytes:
    """Bytes and text as they are, and anything else as indented JSON."""
    if not isinstance(content, bytes | str):
        content = json.dumps(content, indent=1, ensure_ascii=False)
    return content if isinstance(content, bytes) else content.encode()


def write(path: Path, content: Any) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_bytes(content))
    return path


def write_folder(path: Path, files: Files) -> Path:
    for name, content in files.items():
        write(path / name, content)
    return path


def write_zip(path: Path, files: Files) -> Path:
    with zipfile.ZipFile(path.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return path.with_suffix(".zip")


def write_tar(path: Path, files: Files) -> Path:
    with tarfile.open(path.with_suffix(".tar.gz"), "w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(as_bytes(content))
            archive.addfile(entry, io.BytesIO(as_bytes(content)))
    return path.with_suffix(".tar.gz")


PACKINGS = [write_folder, write_zip, write_tar]
