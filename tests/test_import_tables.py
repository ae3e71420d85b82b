"""`levee import` with CSV and TSV."""

import csv
import io
import random
from pathlib import Path

import pytest
from import_support import Store, snowflake, write

ROWS = [
    ["channel", "author", "sent_at", "text", "mood"],
    ["general", "user1", "2024-01-31T09:00:00Z", 'a, "b"; c|d\nand é', "calm"],
    ["general", "user2", "2024-01-31T09:00:00Z", "plain", ""],
]
BARE = ["--channel", "general", "--author", "user1"]


def table(rows: list[list[str]], separator: str = ",", quote_all: bool = False) -> str:
    out = io.StringIO()
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    csv.writer(out, delimiter=separator, lineterminator="\n", quoting=quoting).writerows(rows)
    return out.getvalue()


def timed(tmp_path: Path, *times: str) -> Path:
    return write(tmp_path / "t.csv", table([["time", "text"], *([time, time] for time in times)]))


SAVED = {
    "clean": table(ROWS),
    "semicolons": table(ROWS, ";"),
    "tabs": table(ROWS, "\t"),
    "bars": table(ROWS, "|"),
    "windows": "\ufeff" + table(ROWS).replace("\n", "\r\n"),
    "no last line end": table(ROWS).rstrip(),
    "headings": table([["Channel", "AUTHOR ", "Sent At", "Text", "Mood"], *ROWS[1:]]),
    "empty rows": table([[], ROWS[0], [], ROWS[1], [""] * 5, [" "], ROWS[2], []]),
    "title": 'sep=;\n"Messages, by date;;\n\n' + table(ROWS, ";"),
    "trailing separator": table([[*row, ""] for row in ROWS]),
    "reversed columns": table([row[::-1] for row in ROWS]),
    "padded": table(ROWS, quote_all=True).replace('","', '", "'),
    "joined": table(ROWS[:2]) + "\ufeff" + table(ROWS[::2]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(store: Store, form: str) -> None:
    assert store.add("-", stdin=SAVED[form].encode()) == {"added": 2}

    common = {"channel_id": "general", "timestamp": "2024-01-31T09:00:00.000Z"}
    first = snowflake(ROWS[1][2], counter=0)
    assert store.messages() == [
        common
        | {"id": str(first), "author_id": "user1", "content": ROWS[1][3]}
        | {"metadata": {"mood": "calm"}},
        common | {"id": str(first + 1), "author_id": "user2", "content": "plain"},
    ]


def test_any_text_comes_back_unchanged(store: Store, tmp_path: Path) -> None:
    chance = random.Random(3)
    texts = ["".join(chance.choices(' ",;\t\n\\aé', k=chance.randrange(9))) for _ in range(2000)]
    rows = [["time", "text"], *([str(1_700_000_000 + n), text] for n, text in enumerate(texts))]

    store.add(write(tmp_path / "t.csv", table(rows)), *BARE)
    assert store.column("content") == texts


def test_flags_say_what_the_file_does_not(store: Store, tmp_path: Path) -> None:
    file = write(tmp_path / "t.csv", "Wer;Wann;Was\nuser1;31.01.2024 10:00;hallo\n")

    flags: list[str] = []
    for hint, flag in [
        ("--map content=COLUMN, with one of 'wer', 'wann', 'was'", "--map=content=Was"),
        ("--map timestamp=COLUMN", "--map=timestamp=wann"),
        ("--channel", "--channel=general"),
        ("--map author_id=COLUMN", "--map=author_id=Wer"),
        ("--timezone", "--timezone=+01:00"),
    ]:
        outcome = store.attempt(file, *flags)
        assert (outcome.status, outcome.counts) == (1, {"failed_files": 1})
        assert hint in outcome.errors
        flags.append(flag)

    store.add(file, *flags)
    assert store.column("timestamp") == ["2024-01-31T09:00:00.000Z"]


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("--map=colour=text", "'colour' is none of content"),
        ("--map=content=txt", "--map names the column 'txt'"),
        ("--timezone=Mars/Base", "--timezone must be"),
        ("--date-order=first", "--date-order must be"),
    ],
)
def test_a_mistyped_flag_is_named(store: Store, flag: str, complaint: str) -> None:
    outcome = store.attempt("-", flag, stdin=table(ROWS).encode())
    assert outcome.status == (1 if flag.startswith("--map") else 2)  # A map depends on the file.
    assert complaint in outcome.errors


def test_times_are_read_in_their_usual_spellings(store: Store, tmp_path: Path) -> None:
    spellings = [
        "2024-01-31T13:05:00Z",
        "2024-01-31 14:05:00+01",
        "2024-01-31 18:35:00.0000000 +0530",
        "2024-01-31 13:05:00 UTC",
        "2024/01/31 22:05",
        "1/31/24 10:05\u202fPM",
        "Jan 31, 2024, 10:05:00 pm",
        "January 31, 2024 at 10:05 PM",
        "31 January 2024 22:05",
        "Wed, 31 Jan 2024 13:05:00 GMT",
        "1706706300",
        "1706706300.000",
        "1706706300000",
        "1706706300000000000",
    ]
    store.add(timed(tmp_path, *spellings), *BARE, "--timezone", "Asia/Tokyo")

    read = {message["content"]: message["timestamp"] for message in store.messages()}
    assert read == dict.fromkeys(spellings, "2024-01-31T13:05:00.000Z")


@pytest.mark.parametrize("date", ["2024-01-31", "2024-01-31 00:00:00", "1/31/2024 0:00"])
def test_a_date_and_a_time_can_have_a_column_each(store: Store, date: str) -> None:
    store.add("-", *BARE, stdin=f"Date,Time (UTC),Message\n{date},1:05 PM,hello\n".encode())
    assert store.column("timestamp") == ["2024-01-31T13:05:00.000Z"]


def test_a_time_column_beside_a_whole_timestamp_is_kept(store: Store) -> None:
    store.add("-", *BARE, stdin=b"created_at,time,text\n1706706300,12 ms,hello\n")
    assert store.column("metadata") == [{"time": "12 ms"}]


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_the_hour_that_repeats_keeps_its_order(store: Store, tmp_path: Path, step: int) -> None:
    clocks = ["01:00", "01:59", "02:10", "02:50", "02:20", "02:40", "03:00", "04:00"]
    file = timed(tmp_path, *[f"2018-10-28 {clock}" for clock in clocks[::step]])
    store.add(file, *BARE, "--timezone", "Europe/Berlin")

    in_utc = ["23:00", "23:59", "00:10", "00:50", "01:20", "01:40", "02:00", "03:00"]
    assert [time[11:16] for time in store.column("timestamp")] == in_utc


def test_newest_first_shows_though_channels_alternate(store: Store) -> None:
    rows = [
        [channel, time, text]
        for time, text in [("1706706360", "3"), ("1706706300", "2"), ("1706706300", "1")]
        for channel in "ab"
    ]
    store.add("-", "--author=user1", stdin=table([["channel", "time", "text"], *rows]).encode())
    assert store.column("content") == list("123123")


def test_a_missing_edit_time_has_many_spellings(store: Store) -> None:
    nevers = ["", "null", "NA", "NaT", "0", "0000-00-00 00:00:00", "0001-01-01T00:00:00Z"]
    rows = [["time", "text", "edited_at"], *(["1706706300", "", never] for never in nevers)]

    store.add("-", *BARE, stdin=table(rows).encode())
    assert store.column("edited_timestamp") == [None] * len(nevers)


def test_day_and_month_are_never_guessed(store: Store, tmp_path: Path) -> None:
    file = timed(tmp_path, "01/01/2024 10:00Z", "01/02/2024 10:00Z")

    outcome = store.attempt(file, *BARE)
    assert (outcome.status, store.messages()) == (1, [])
    assert (
        "line 3: timestamp is '01/02/2024 10:00Z', which could be 2024-01-02 or" in outcome.errors
    )
    assert "--date-order" in outcome.errors

    store.add(file, *BARE, "--date-order", "dmy")
    assert store.column("timestamp")[1] == "2024-02-01T10:00:00.000Z"


def test_a_later_date_settles_the_order_unless_another_contradicts_it(
    store: Store, tmp_path: Path
) -> None:
    times = ["01/02/2024 10:00Z", "01/13/2024 10:00Z"]
    assert "--date-order" in store.attempt(timed(tmp_path, *times, "14/01/2024"), *BARE).errors
    assert store.messages() == []

    store.add(timed(tmp_path, *times), *BARE)
    assert [time[:10] for time in store.column("timestamp")] == ["2024-01-02", "2024-01-13"]


@pytest.mark.parametrize(
    "ids",
    [
        ["8", "9", "10", "11"],
        ["f3-a", "07-b", "c1-c", "5e-d"],
        [str(snowflake("2024-01-31T09:00:00Z", counter)) for counter in range(4)],
    ],
    ids=["serial", "opaque", "snowflake"],
)
def test_replies_find_their_parents_by_any_kind_of_id(store: Store, ids: list[str]) -> None:
    def part(*numbers: int) -> bytes:
        parents = ["", "NULL", ids[1], ids[2]]
        rows = [[ids[n], "2024-01-31T09:00:00Z", f"text {n}", parents[n]] for n in numbers]
        return table([["id", "created_at", "body", "parent_id"], *rows]).encode()

    store.add("-", *BARE, stdin=part(0, 1))
    assert store.add("-", *BARE, stdin=part(2, 3)) == {"added": 2}
    assert store.add("-", *BARE, stdin=part(1, 2)) == {"already_there": 2}
    assert store.column("content") == ["text 0", "text 1", "text 2", "text 3"]
    assert store.replies() == {"text 2": "text 1", "text 3": "text 2"}


@pytest.mark.parametrize("is_together", [False, True], ids=["in turn", "together"])
def test_a_row_edited_between_two_dumps_is_known_by_its_id(
    store: Store, tmp_path: Path, is_together: bool
) -> None:
    rows = [[f"key-{n}", str(1_706_706_300 + n // 7), f"text {n % 3}"] for n in range(600)]
    later_rows = [*rows[100:], rows[-1]]
    later_rows[300] = [*rows[400][:2], "edited"]

    header = ["id", "time", "text"]
    first = write(tmp_path / "a.csv", table([header, *rows[:500]]))
    later = write(tmp_path / "b.csv", table([header, *later_rows]))
    if not is_together:
        store.add(first, *BARE)
    outcome = store.attempt(*([first, later] if is_together else [later]), *BARE)

    assert outcome.counts["refused"] == 1
    assert "b.csv: line 302: ID " in outcome.errors
    assert [metadata["id"] for metadata in store.column("metadata")] == [row[0] for row in rows]
    assert store.column("content") == [row[2] for row in rows]


def test_a_data_frames_numbers_are_whole_again(store: Store) -> None:
    rows = "id,user_id,ts,text,parent_id\n1,7,1706706300,question,\n2,7.0,1706706301,answer,1.0\n"
    store.add("-", "--channel=general", stdin=rows.encode())

    assert store.column("author_id") == ["7", "7"]
    assert store.replies() == {"answer": "question"}


def test_a_table_of_levees_own_fields_keeps_them(store: Store) -> None:
    sent = str(snowflake("2024-01-31T09:00:00Z"))
    rows = [
        ["id", "channel_id", "author_id", "content", "edited_timestamp", "metadata"],
        [sent, "general", "user1", "hello", "2024-02-01T00:00:00Z", f'{{"big": {2**70}}}'],
    ]
    store.add("-", stdin=table(rows).encode())

    [message] = store.messages()
    assert (message["id"], message["metadata"]) == (sent, {"big": 2**70})
    assert message["edited_timestamp"] == "2024-02-01T00:00:00.000Z"


def test_a_databases_tab_separated_text_has_no_quoting(store: Store) -> None:
    dump = 'ts\ttext\tedited_at\n1706706300\t"Hi" they said\t\\N\n1706706301\ta 5" disk\tNULL\n'
    store.add("-", *BARE, stdin=dump.encode())
    assert store.column("content") == ['"Hi" they said', 'a 5" disk']


def test_each_bad_row_is_reported_with_its_line(store: Store) -> None:
    bad = [
        (b'user1,1706706300,"never closed', "doesn't end with one"),
        (b"user1,1706706300,one, two", "needs quotes"),
        (b"user1,1706706300", "2 of the header's 3 cells"),
        (b"user1,yesterday\x1b[2J,x", r"got 'yesterday\x1b[2J'"),
        (b"user1,2024-02-30 10:00Z,x", "must be a time"),
        (b"user1,45322.5,x", "a spreadsheet's count of days"),
        (b"user1,2999-01-01 10:00Z,x", "in the future"),
        (b"5.00000E+17,1706706300,x", "a spreadsheet has rounded"),
        (b",1706706300,x", "author_id is required"),
        (b"user1,1706706300," + b"x" * (3 << 20), "over 2 MiB"),
        (b'user1,1706706300,"open to the end', "doesn't end with one"),
    ]
    rows = b"".join(row + b"\nuser1,1706706300,good\n" for row, _ in bad)
    outcome = store.attempt("-", "--channel", "c", stdin=b"author,time,text\n" + rows)

    assert (outcome.status, outcome.counts) == (1, {"added": 11, "refused": 11})
    reports = dict(line.split(": ", 2)[1:] for line in outcome.errors.splitlines()[:-1])
    for index, (_, cause) in enumerate(bad):
        assert cause in reports[f"line {2 * index + 2}"]
