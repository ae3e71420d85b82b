"""Files as spreadsheets, databases and other locales save them."""

import json
from collections.abc import Callable
from pathlib import Path

import pytest
from harness import Server
from import_support import CHANNEL, PACKINGS, Files, Store, write, write_folder, write_zip

TEXTS = ["plain", "it\u2019s 5 € \u2013 fine", "café"]


def log(texts: list[str], separator: str = "\t", line_end: str = "\n") -> str:
    rows = [["time", "channel", "author", "text"]]
    rows += [[str(1_706_706_300 + n), "c", "u1", text] for n, text in enumerate(texts)]
    return "".join(separator.join(row) + line_end for row in rows)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-8"])
@pytest.mark.parametrize("is_in_folder", [False, True], ids=["named", "in a folder"])
def test_a_byte_order_mark_says_the_encoding(
    store: Store, tmp_path: Path, encoding: str, is_in_folder: bool
) -> None:
    long_texts = ["😀" * 9999] * 20
    saved = "\ufeff" + log([*TEXTS, '"a, b"', *long_texts], line_end="\r\n")
    files = {"sheet.txt": saved.encode(encoding), "notes.txt": "name, text and more\n"}
    folder = write_folder(tmp_path / "saved", files)

    store.add(folder if is_in_folder else folder / "sheet.txt")
    assert store.column("content") == [*TEXTS, "a, b", *long_texts]


@pytest.mark.parametrize(
    ("encoding", "name", "texts"),
    [
        ("cp1252", "windows-1252", TEXTS),
        ("mac-roman", "macintosh", TEXTS),
        ("cp932", "shift_jis", ["plain", "表示"]),
        ("utf-16-le", "utf-16le", TEXTS),
    ],
)
def test_another_encoding_needs_its_flag(
    store: Store, tmp_path: Path, encoding: str, name: str, texts: list[str]
) -> None:
    file = write(tmp_path / "a.csv", log(texts, ",", "\r\n").encode(encoding))

    outcome = store.attempt(file)
    assert (outcome.status, store.messages()) == (1, [])
    assert "give --encoding" in outcome.errors

    store.add(file, "--encoding", name)
    assert store.column("content") == texts


def test_a_stray_byte_costs_one_row_if_the_flag_says_utf8(store: Store) -> None:
    saved = log(["café", "STRAY", "last"]).encode().replace(b"STRAY", b"\xe9")
    outcome = store.attempt("-", "--encoding", "utf-8", stdin=saved)

    assert "line 3: the row is not valid UTF-8" in outcome.errors
    assert store.column("content") == ["café", "last"]


def test_a_wrong_encoding_keeps_nothing(store: Store) -> None:
    saved = log(["plain"] * 99_999 + TEXTS).encode("cp1252")
    outcome = store.attempt("-", "--encoding", "ascii", stdin=saved)

    assert (outcome.status, store.messages()) == (1, [])
    assert "it is not ascii text" in outcome.errors
    assert "--encoding must be a name" in store.attempt("-", "--encoding", "ansi").errors


@pytest.mark.parametrize("pack", PACKINGS)
def test_a_workbook_is_named_with_advice(
    store: Store, tmp_path: Path, pack: Callable[[Path, Files], Path]
) -> None:
    workbook = write_zip(tmp_path / "book", {"xl/workbook.xml": "<workbook/>"}).read_bytes()
    files = {"a.xlsx": workbook, "b.xls": b"\xd0\xcf\x11\xe0\xa1\xb1", "c.csv": log(TEXTS)}
    advice = "it is a spreadsheet's workbook: save each sheet as CSV"

    errors = store.attempt(pack(tmp_path / "saved", files)).errors
    assert store.column("content") == TEXTS
    for name in ["a.xlsx", "b.xls"]:
        assert f"{name}: skipped: {advice}" in errors

        for path in [write(tmp_path / name, files[name]), write(tmp_path / "x.csv", files[name])]:
            outcome = store.attempt(path)
            assert outcome.status == 1
            assert f"{path.name}: {advice}" in outcome.errors


@pytest.mark.parametrize("separator", ["\t", "|"])
@pytest.mark.parametrize("telling", ['"yes" he said', 'a 5" disk', '"never closed'])
def test_a_dumps_quotes_are_text(store: Store, separator: str, telling: str) -> None:
    texts = ["first", '"to be or not', "what?", 'to be"', '"yes"', telling]
    store.add("-", stdin=log(texts, separator).encode())
    assert store.column("content") == texts


@pytest.mark.parametrize(
    ("cell", "text"),
    [('"two\nlines"', "two\nlines"), ('"a\tb"', "a\tb"), ('"say ""hi"""', 'say "hi"')],
)
def test_a_spreadsheets_quotes_enclose_cells(store: Store, cell: str, text: str) -> None:
    store.add("-", stdin=log(["first", '"yes"', cell]).encode())
    assert store.column("content") == ["first", "yes", text]


@pytest.mark.parametrize(
    ("cells", "quoted"),
    [(['"yes"'], ["yes"]), (['"to be', 'or not"'], ["to be\n1706706302\tc\tu1\tor not"])],
)
def test_quotes_that_could_be_either_need_a_flag(
    store: Store, tmp_path: Path, cells: list[str], quoted: list[str]
) -> None:
    file = write(tmp_path / "a.tsv", log(["first", *cells]))

    outcome = store.attempt(file)
    assert (outcome.status, store.messages()) == (1, [])
    assert "line 3: " in outcome.errors
    assert "--quoting" in outcome.errors

    for quoting, texts in [("none", cells), ("csv", quoted)]:
        each = Store(tmp_path / quoting)
        each.add(file, "--quoting", quoting)
        assert each.column("content") == ["first", *texts]


def test_a_dumps_backslashes_are_escapes_on_request(store: Store) -> None:
    store.add("-", "--quoting", "backslash", stdin=log([r'"a"\tb\nC:\\new']).encode())
    assert store.column("content") == ['"a"\tb\nC:\\new']


# 13:05 on 26 October 2023, as .NET's format "g" has it.
LOCAL_TIMES = {
    "bg": "26.10.2023 \u0433. 13:05",
    "cs": "26.10.2023 13:05",
    "el": "26/10/2023 1:05 μ.μ.",
    "en-CA": "2023-10-26 1:05 p.m.",
    "en-US": "10/26/2023 1:05\u202fPM",
    "es-MX": "26/10/2023 01:05 p.\u00a0m.",
    "fa": "1402/8/4 13:05",
    "fi": "26.10.2023 13.05",
    "fr-CA": "2023-10-26 13 h 05",
    "hr": "26. 10. 2023. 13:05",
    "hu": "2023. 10. 26. 13:05",
    "ko": "2023. 10. 26. 오후 1:05",
    "th": "26/10/2566 13:05",
    "vi": "26/10/2023 1:05 CH",
    "zh-TW": "2023/10/26 下午 01:05",
    "ar-EG": "26\u200f/10\u200f/2023 1:05 م",
    "ar-SA": "11/4/1445 1:05 م",
}


def exporters_table(*rows: tuple[str, str]) -> str:
    lines = [f'"5","user1","{time}","{text}","",""\n' for text, time in rows]
    return "AuthorID,Author,Date,Content,Attachments,Reactions\n" + "".join(lines)


def test_the_exporters_times_are_read_in_any_locale(store: Store, tmp_path: Path) -> None:
    times = LOCAL_TIMES | {"midnight": "2023. 10. 26. 오전 12:05"}
    files = {f"{row[0]} [{CHANNEL}].csv": exporters_table(row) for row in times.items()}
    store.add(write_folder(tmp_path / "export", files), "--timezone", "UTC")

    read = {message["content"]: message["timestamp"] for message in store.messages()}
    assert read.pop("midnight") == "2023-10-26T00:05:00.000Z"
    assert read == dict.fromkeys(LOCAL_TIMES, "2023-10-26T13:05:00.000Z")


def test_a_locale_does_not_settle_day_and_month(store: Store, tmp_path: Path) -> None:
    rows = [("open", "01/02/2023 01:05 p. m."), ("settling", "26/10/2023 01:05 a. m.")]
    file = tmp_path / f"a [{CHANNEL}].csv"

    outcome = store.attempt(write(file, exporters_table(rows[0])), "--timezone", "UTC")
    assert "give --date-order" in outcome.errors

    store.add(write(file, exporters_table(*rows)), "--timezone", "UTC")
    assert store.column("timestamp") == ["2023-02-01T13:05:00.000Z", "2023-10-26T01:05:00.000Z"]


JOBS = [{"id": f"job{n}", "payload": text} for n, text in enumerate(TEXTS)]
JOB_LINES = "".join(json.dumps(job, ensure_ascii=False) + "\r\n" for job in JOBS)
JOB_LIST = json.dumps(JOBS, ensure_ascii=False, indent=2)


@pytest.mark.parametrize("text", [JOB_LINES, JOB_LIST], ids=["lines", "list"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_enqueue_reads_the_same_encodings_and_a_list(
    server: Server, tmp_path: Path, text: str, encoding: str
) -> None:
    flags = ["--encoding", encoding] if encoding == "cp1252" else []
    file = write(tmp_path / "jobs", text.encode(encoding))
    server.cli("enqueue", "--function", "f", "--file", file, *flags)

    stored = [server.http().call("GET", f"/v1/accounts/default/jobs/{job['id']}") for job in JOBS]
    assert [job["payload"] for job in stored] == TEXTS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            b"{}\n" * 1500 + JOB_LINES.encode("cp1252"),
            "line 1502: it is not UTF-8 text: give --enc",
        ),
        (b"[" + b"{}," * 1500, "cut short"),
        (b'[{},\n{"colour": 1}]', "line 2, item 2: unknown field"),
    ],
    ids=["encoding", "cut", "item"],
)
def test_enqueue_takes_nothing_of_a_file_that_it_cannot_read(
    server: Server, tmp_path: Path, content: bytes, cause: str
) -> None:
    file = write(tmp_path / "jobs", content)
    done = server.cli("enqueue", "--function", "f", "--file", file, check=False)

    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
