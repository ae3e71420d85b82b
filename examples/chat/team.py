"""How the team's channels and users are named in Levee."""

import re

# The part of a channel's name before the slash is its account, which its jobs belong to as well.
ACCOUNT = "demo"
GENERAL = f"{ACCOUNT}/general"
RANDOM = f"{ACCOUNT}/random"
RELEASES = f"{ACCOUNT}/releases"
CHANNELS = [GENERAL, RANDOM, RELEASES]

BOT = "bot"
HANDLE = re.compile(r"[a-z][a-z0-9_]{0,19}")
MENTION = re.compile(rf"(?<!\w)@({HANDLE.pattern})\b")


def inbox_of(user: str) -> str:
    """An inbox is an ordinary channel with one member, so it is live and has an unread count."""
    return f"{ACCOUNT}/@{user}"


def title_of(channel: str) -> str:
    return "#" + channel.removeprefix(f"{ACCOUNT}/")
