"""A team's channels, members and read markers, and the sidebars that must come of them."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bench.history import History

CHANNELS_A_USER = 200
MOST_UNREAD = 100  # Where both sides stop counting.
MENTIONING_SHARE = 0.05  # Of the messages.

# How many messages a member is behind in a channel, and the share of memberships with each.
BACKLOGS = {range(1): 0.70, range(1, 21): 0.25, range(101, 151): 0.05}

# The nth live message of each channel has this author plus n, counting from 1. So a sidebar's last
# message says how many live ones its counts must include.
LIVE_AUTHORS = 1_000_000


class Message(NamedTuple):
    channel: int
    id: int
    author: int
    text: str
    mentions: Sequence[int]


class Line(NamedTuple):
    """One channel of a sidebar."""

    channel: int
    read_id: int
    last_id: int
    last_author: int
    last_text: str
    unread: int
    mentions: int


@dataclass(frozen=True)
class Workspace:
    past: History
    messages: list[list[Message]]  # By channel, oldest first.
    markers: list[dict[int, int]]  # By user and channel: the place of the last message read.
    members: list[list[int]]  # By channel.

    def read_id(self, user: int, channel: int) -> int:
        return self.messages[channel][self.markers[user][channel]].id

    def live_text(self, channel: int, number: int) -> str:
        return self.past.texts[self.past.line(channel, self.past.per_channel + number)]

    def live_sends(self) -> Iterator[tuple[int, int, str]]:
        """Channel, author and text, without end. The channels take turns."""
        for number in itertools.count(1):
            for channel in range(self.past.channels):
                yield channel, LIVE_AUTHORS + number, self.live_text(channel, number)

    def expected_line(self, user: int, seen: Line) -> Line:
        """What the line must be, given how many live messages it has seen."""
        live = max(0, seen.last_author - LIVE_AUTHORS)
        messages = self.messages[seen.channel]
        after_marker = messages[self.markers[user][seen.channel] + 1 :]
        unread = [each for each in after_marker if each.author != user]

        return Line(
            channel=seen.channel,
            read_id=self.read_id(user, seen.channel),
            last_id=seen.last_id if live else messages[-1].id,
            last_author=seen.last_author if live else messages[-1].author,
            last_text=self.live_text(seen.channel, live) if live else messages[-1].text,
            unread=min(MOST_UNREAD, len(unread) + live),
            mentions=min(MOST_UNREAD, sum(user in each.mentions for each in unread)),
        )

    def is_sidebar_of(self, user: int, lines: Sequence[Line]) -> bool:
        last_ids = [line.last_id for line in lines]
        return (
            sorted(line.channel for line in lines) == sorted(self.markers[user])
            and last_ids == sorted(last_ids, reverse=True)
            and all(line == self.expected_line(user, line) for line in lines)
        )


def make_workspace(past: History, users: int) -> Workspace:
    chance = random.Random(1)

    def draw_marker() -> int:
        [backlogs] = chance.choices(list(BACKLOGS), list(BACKLOGS.values()))
        return past.per_channel - 1 - chance.choice(backlogs)

    markers = [
        {channel: draw_marker() for channel in chance.sample(range(past.channels), CHANNELS_A_USER)}
        for _ in range(users)
    ]
    members = [
        [user for user in range(users) if channel in markers[user]]
        for channel in range(past.channels)
    ]

    def draw_message(channel: int, place: int) -> Message:
        author, other = chance.choices(members[channel] or range(users), k=2)
        mentions = (other,) if other != author and chance.random() < MENTIONING_SHARE else ()
        text = past.texts[past.line(channel, place)]
        return Message(channel, past.id(channel, place), author, text, mentions)

    messages = [
        [draw_message(channel, place) for place in range(past.per_channel)]
        for channel in range(past.channels)
    ]
    return Workspace(past, messages, markers, members)
