"""The bytes of a message that uses no chat feature, against other builds of Levee.

`./x bench messages --baseline BINARY` compares the speed.
"""

from pathlib import Path

from bench import corpus, history, levee, process
from bench.chat import filling
from bench.history import History
from bench.run import Run, print_table

CHANNELS = 1000
PER_CHANNEL = 200


def bytes_after_import(binary: Path, past: History, data: Path) -> int:
    return process.folder_bytes(history.fill_levee(past, data, binary))


def bytes_after_sends(binary: Path, past: History, data: Path) -> int:
    """Unlike an import, a send also writes to the change feed."""
    sends = (
        {"channel_id": str(channel), "author_id": str(author), "content": text}
        for channel, _, author, text in past.rows(past.texts)
    )
    with levee.serve("--data", data, binary=binary) as server:
        filling.post_all(server, "/v1/messages/batch", "messages", sends, levee.LARGEST_BATCH)
    return process.folder_bytes(data)


def measure(run: Run) -> None:
    if len(run.builds) == 1:
        print("A plain message's bytes were not compared: that takes --baseline.\n")
        return

    past = History(corpus.load_texts(run.corpus), run.scaled(CHANNELS), PER_CHANNEL)
    sizes = [
        [
            bytes_after_import(build.binary, past, run.folder / f"imported-{number}"),
            bytes_after_sends(build.binary, past, run.folder / f"sent-{number}"),
        ]
        for number, build in enumerate(run.builds)
    ]

    rows = []
    for build, theirs in zip(run.builds, sizes, strict=True):
        rows.append([build.name])
        for size, ours in zip(theirs, sizes[0], strict=True):
            ratio = "" if build is run.builds[0] else f"{size / ours:.3f}"
            rows[-1] += [f"{size / past.count:.1f}", ratio]
    print_table(["Bytes a plain message", "Imported", "Ratio", "Sent", "Ratio"], rows)
