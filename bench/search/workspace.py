"""The history that is searched, and the calls that search it in Levee."""

import bisect
import heapq
import itertools
import time
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote, urlencode

from bench.history import History
from bench.levee import Levee
from bench.run import expect

ACCOUNTS = 10
LIMIT = 25

POLL_SECONDS = 0.1
LONGEST_INDEXING_SECONDS = 3600


def account_name(account: int) -> str:
    return f"account-{account}"


class Workspace(History):
    """Channel n belongs to account n modulo ACCOUNTS."""

    def name(self, channel: int) -> str:
        return f"{account_name(channel % ACCOUNTS)}/{channel}"

    def channels_of(self, account: int) -> range:
        return range(account, self.channels, ACCOUNTS)

    def ids_of_lines(self, lines: Sequence[int], channel: int) -> Iterator[int]:
        """The channel's messages that say one of the sorted `lines`, newest first."""
        first = self.line(channel, 0)
        laps, rest = divmod(first + self.per_channel, len(self.texts))

        # Counts down through `lines`, once for each lap that the channel makes of the corpus.
        end = laps * len(lines) + bisect.bisect_left(lines, rest)
        for number in reversed(range(bisect.bisect_left(lines, first), end)):
            lap, index = divmod(number, len(lines))
            yield self.id(channel, lap * len(self.texts) + lines[index] - first)

    def newest(self, lines: Sequence[int], channels: Iterable[int]) -> list[int]:
        """The IDs that a search of those channels must give, if those lines match it."""
        each_channel = (self.ids_of_lines(lines, channel) for channel in channels)
        return list(itertools.islice(heapq.merge(*each_channel, reverse=True), LIMIT))


def messages_path(channel: str) -> str:
    return f"/v1/channels/{quote(channel, safe='')}/messages"


def search_path(text: str, **scope: str) -> str:
    return "/v1/search?" + urlencode({"q": text, **scope, "limit": LIMIT}, quote_via=quote)


def wait_until_indexed(server: Levee, accounts: Sequence[int] = range(ACCOUNTS)) -> None:
    """Searches each account, which starts its indexing, until none says that it is indexing."""
    deadline = time.monotonic() + LONGEST_INDEXING_SECONDS
    paths = [search_path("anything", account=account_name(account)) for account in accounts]

    def is_indexing(path: str) -> bool:
        return bool(server.call("GET", path)["indexing"])

    for path in [path for path in paths if is_indexing(path)]:
        while is_indexing(path):
            expect(time.monotonic() < deadline, f"{path} is still indexing")
            time.sleep(POLL_SECONDS)
