"""Chooses the searches from the corpus, and works out their answers without either side.

Levee and PostgreSQL split text differently: only Levee finds `file` in `/etc/file.conf`. So the
corpus is split in a strict way and in a loose way, with both sides' ways in between, and a search
is used only if both give it the same answer.
"""

import heapq
import itertools
import math
import random
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from bench.run import expect
from bench.search.workspace import ACCOUNTS, Workspace

QUERIES_OF_A_KIND = 50
CHANNELS_FOR_A_QUERY = 40

PLAIN_WORD = re.compile(r"""[("]?([A-Za-z]+)[,:;?!)"]*\.?""")
ACCENT = re.compile("[\u0300-\u036f]")
XML_TAG = re.compile(r"<[^<>]*>")
LETTERS = re.compile(r"[A-Za-z]+")
CAMEL_CASE_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

Query = tuple[str, ...]  # A word, or the words of a phrase.


@dataclass(frozen=True)
class Kind:
    name: str
    words: int
    share: float  # Of the messages. The queries are those that come nearest to matching so many.


KINDS = [
    Kind("A rare word", words=1, share=1 / 10_000),
    Kind("A common word", words=1, share=1 / 50),
    Kind("A phrase", words=2, share=1 / 1000),
]


@dataclass(frozen=True)
class Search:
    query: Query
    place: int  # A channel or an account.
    ids: list[int]  # The right answer.


@dataclass(frozen=True)
class Row:
    kind: Kind
    scope: str  # "channel" or "account".
    searches: list[Search]

    @property
    def name(self) -> str:
        return f"{self.kind.name}, in one {self.scope}"


def queries_of(words: Sequence[str]) -> list[Query]:
    """Each word and each pair of neighbours."""
    lowered = [word.lower() for word in words]
    return [*zip(lowered), *itertools.pairwise(lowered)]


def strict_matches(text: str) -> list[Query]:
    """Only plain words between spaces count. Anything else stands for an empty word."""
    if "<" in text:  # PostgreSQL skips whatever looks like an XML tag.
        return []
    found = map(PLAIN_WORD.fullmatch, text.split())
    return queries_of([word[1] if word else "" for word in found])


def loose_matches(text: str) -> list[Query]:
    """Every run of letters counts, without its accents, and so does each part of camelCase."""
    bare = ACCENT.sub("", unicodedata.normalize("NFKD", unquote(text)))
    splits = {
        tuple(LETTERS.findall(bare)),
        tuple(CAMEL_CASE_PART.findall(bare)),
        tuple(LETTERS.findall(XML_TAG.sub(" ", bare))),  # A phrase may go on after a tag.
    }
    return [query for words in splits for query in queries_of(words)]


def choose_queries(texts: Sequence[str]) -> dict[Kind, list[Query]]:
    counts = Counter(query for text in texts for query in dict.fromkeys(strict_matches(text)))

    def nearest(kind: Kind) -> list[Query]:
        wanted = kind.share * len(texts)
        candidates = (query for query in counts if len(query) == kind.words and all(query))
        return heapq.nsmallest(
            QUERIES_OF_A_KIND, candidates, key=lambda query: abs(math.log(counts[query] / wanted))
        )

    return {kind: nearest(kind) for kind in KINDS}


def matching_lines(
    texts: Sequence[str], queries: Iterable[Query], matches: Callable[[str], list[Query]]
) -> dict[Query, list[int]]:
    lines: dict[Query, list[int]] = {query: [] for query in queries}
    for line, text in enumerate(texts):
        for query in lines.keys() & matches(text):
            lines[query].append(line)
    return lines


def choose_rows(workspace: Workspace) -> list[Row]:
    queries = choose_queries(workspace.texts)
    every_query = list(itertools.chain(*queries.values()))
    strict = matching_lines(workspace.texts, every_query, strict_matches)
    loose = matching_lines(workspace.texts, every_query, loose_matches)
    chance = random.Random(1)

    def places(scope: str) -> dict[int, Sequence[int]]:
        """Where to put one query, with the channels of each place."""
        if scope == "account":
            return {account: workspace.channels_of(account) for account in range(ACCOUNTS)}
        channels = chance.sample(range(workspace.channels), CHANNELS_FOR_A_QUERY)
        return {channel: [channel] for channel in channels}

    rows = []
    for kind, scope in itertools.product(KINDS, ["channel", "account"]):
        searches = [
            Search(query, place, ids)
            for query in queries[kind]
            for place, channels in places(scope).items()
            if (ids := workspace.newest(strict[query], channels))
            == workspace.newest(loose[query], channels)
        ]
        chance.shuffle(searches)
        rows.append(Row(kind, scope, searches))
        expect(bool(searches), f"the corpus has nothing to search for in: {rows[-1].name}")
    return rows
