"""The texts, files and stores that the floods need. Each is made once, when it is first used."""

import random
import shutil
import subprocess
from functools import cached_property
from pathlib import Path

from bench import corpus, history
from bench.history import History
from bench.run import Build, Run

ACCOUNT = "acme"  # The flooder's.

PAGED_MESSAGES = 200_000
IMPORTED_CHANNELS = 100
IMPORTED_PER_CHANNEL = 2000
LARGE_STORE_CHANNELS = 100
LARGE_STORE_PER_CHANNEL = 1000
LARGE_STORE_MESSAGE_BYTES = 4000
LARGE_STORE_TEXTS = 10_007


class Material:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.lines = corpus.load_texts(run.corpus)
        self.stores: dict[tuple[str, Build], Path] = {}

    @cached_property
    def prose(self) -> bytes:
        return " ".join(self.lines).encode()

    def texts(self, count: int, size_bytes: int) -> list[str]:
        """Stretches of the corpus, which are the same for every side."""
        prose = self.prose * (1 + size_bytes // len(self.prose))
        starts = random.Random(1).choices(range(len(prose) - size_bytes + 1), k=count)
        return [prose[start : start + size_bytes].decode(errors="ignore") for start in starts]

    @cached_property
    def long_channel(self) -> History:
        return History(self.lines, 1, history.PAGE + self.run.scaled(PAGED_MESSAGES))

    @cached_property
    def large_history(self) -> History:
        texts = self.texts(LARGE_STORE_TEXTS, LARGE_STORE_MESSAGE_BYTES)
        return History(texts, LARGE_STORE_CHANNELS, self.run.scaled(LARGE_STORE_PER_CHANNEL))

    @cached_property
    def export(self) -> Path:
        past = History(self.lines, IMPORTED_CHANNELS, self.run.scaled(IMPORTED_PER_CHANNEL))
        return past.write_json_lines(self.run.folder / "export.jsonl")

    def copy_store(self, past: History, build: Build, data: Path) -> None:
        """Makes `data` a store that has the history, in the flooder's account."""
        key = (f"{past.channels}x{past.per_channel}", build)
        if key not in self.stores:
            store = self.run.folder / f"store-{len(self.stores)}"
            file = past.write_json_lines(store.with_suffix(".jsonl"))
            command = [*history.import_command(file, store, build.binary), "--account", ACCOUNT]
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            file.unlink()
            self.stores[key] = store
        shutil.copytree(self.stores[key], data)
