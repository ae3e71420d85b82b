"""The text of the messages that are measured."""

import gzip
import json
import random
import string
from pathlib import Path


def load_texts(corpus: Path | None) -> list[str]:
    """The `content` of each line of a JSON Lines file, or else made-up chat of a like length."""
    if corpus is not None:
        opener = gzip.open if corpus.suffix == ".gz" else open
        with opener(corpus, "rt", encoding="utf-8") as lines:
            return [json.loads(line)["content"] for line in lines]

    chance = random.Random(1)
    words = [
        "".join(chance.choices(string.ascii_lowercase, k=chance.randint(1, 8))) for _ in range(5000)
    ]
    by_rank = [words[int(len(words) ** chance.random()) - 1] for _ in range(100_000)]
    return [" ".join(chance.choices(by_rank, k=chance.randint(1, 20))) for _ in range(100_000)]
