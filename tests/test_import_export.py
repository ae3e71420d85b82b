"""`levee import` and `levee export`, with JSON Lines."""

import gzip
import json
import os
import pty
import random
import subprocess

import pytest
from harness import BINARY, channel_path, levee


def line(content, timestamp="2009-05-08T08:11:00.000Z", channel="c", **fields):
    message = {"channel_id": channel, "author_id": "u1", "content": content}
    return message | {"timestamp": timestamp} | fields


def as_file(messages):
    return "".join(json.dumps(message) + "\n" for message in messages).encode()


def chat_log(count):
    """As real logs are: on both sides of 2015, to the minute, with lines that repeat exactly."""
    chance = random.Random(7)
    minutes = sorted((chance.randrange(2010, 2020), chance.randrange(60)) for _ in range(count))
    return [
        line(f"text {chance.randrange(20)}", f"{year}-03-04T05:{minute:02}:00.000Z")
        for year, minute in minutes
    ]


def import_bytes(data, content, **options):
    done = levee("import", "-", "--data", data, "--json", stdin=content, **options)
    counts = {name: count for name, count in json.loads(done.stdout).items() if count}
    return counts, done


def exported(data):
    return [json.loads(text) for text in levee("export", "--data", data).stdout.splitlines()]


def without_ids(messages):
    return [{key: value for key, value in each.items() if key != "id"} for each in messages]


def test_history_goes_in_and_comes_back_in_order(server, http, tmp_path):
    log = chat_log(5000)
    file = tmp_path / "log.jsonl.gz"
    file.write_bytes(gzip.compress(as_file(log)))

    assert "5000 added" in server.cli("import", file).stdout
    assert "0 added, 5000 already there" in server.cli("import", file).stdout

    backwards = http.history("c")
    assert without_ids(backwards) == log

    pages = [http.page("c", limit=100, after="1970-01-01T00:00:00Z")]
    while "newer" in pages[-1]:
        pages.append(http.page("c", limit=100, after=pages[-1]["newer"]))
    assert [message for page in pages for message in page["messages"][::-1]] == backwards
    assert [json.loads(text) for text in server.cli("export").stdout.splitlines()] == backwards


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.gz", "out.jsonl.zst"])
def test_an_export_recreates_the_store(server, http, tmp_path, name):
    first = http.send("a", "x" * (128 << 10), metadata={"big": 2**70, "text": "\u2028"})
    http.call("POST", channel_path("b"), b'{"author_id":"u","content":"","metadata":{\r\n"a":1\n}}')
    reply = http.send("a", "two\nlines", reply_to=first["id"])
    http.call("PATCH", channel_path("a", f"messages/{reply['id']}"), {"content": "edited"})

    server.cli("export", "--output", tmp_path / name)
    levee("import", tmp_path / name, "--data", tmp_path / "copy")

    assert levee("export", "--data", tmp_path / "copy").stdout == server.cli("export").stdout
    assert "3 already there" in server.cli("import", tmp_path / name).stdout
    assert server.cli("export", "--channel", "b").stdout.count("\n") == 1


def test_a_shuffled_file_is_sorted_by_time_and_then_by_line(data):
    log = [message | {"channel_id": f"c{n % 7}"} for n, message in enumerate(chat_log(3000))]
    random.Random(1).shuffle(log)

    import_bytes(data, as_file(log))
    assert import_bytes(data, as_file(log))[0] == {"read": 3000, "already_there": 3000}

    log.sort(key=lambda message: (message["channel_id"], message["timestamp"]))
    assert without_ids(exported(data)) == log


def test_overlapping_files_add_nothing_twice(data):
    log = chat_log(300)
    minute_starts = [n for n in range(1, 300) if log[n]["timestamp"] != log[n - 1]["timestamp"]]

    import_bytes(data, as_file(log[:200]))
    import_bytes(data, as_file(log[minute_starts[50] :]))
    assert without_ids(exported(data)) == log


def test_more_lines_in_one_millisecond_than_one_request_holds(data):
    log = [line(str(number % 3)) for number in range(110_000)]

    assert import_bytes(data, as_file(log))[0] == {"read": 110_000, "added": 110_000}
    assert import_bytes(data, as_file([*log, log[0]]))[0]["added"] == 1
    assert without_ids(exported(data)) == [*log, log[0]]


def test_bad_lines_are_reported_and_the_good_ones_kept(data):
    taken = {"id": "1", "channel_id": "c", "author_id": "u1", "content": "kept"}
    import_bytes(data, as_file([taken]))

    bad = [
        (b'{"channel_id": "c", "author\n', "malformed JSON"),
        (b'{"content": "\xe9"}\n', "UTF-8"),
        (b"x" * (3 << 20) + b"\n", "over 2 MiB"),
        (b"[\n", "JSON array"),
        (as_file([line("x", "2999-01-01T00:00:00Z")]), "in the future"),
        (as_file([line("x", "2080-01-01T00:00:00Z")]), "in the future"),
        (as_file([line("x", edited_timestamp="2080-01-01T00:00:00Z")]), "in the future"),
        (as_file([line("x", "1900-01-01T00:00:00Z")]), "must be after 1945"),
        (as_file([line("x", "2009-05-08 08:11:00")]), "no time zone"),
        (as_file([line("x", None)]), "id or timestamp is required"),
        (as_file([line("x", id=5)]), "the time in the id"),
        (as_file([line("x", colour="red")]), "unknown field 'colour'"),
        (as_file([taken | {"content": "other"}]), "belongs to a different message"),
    ]
    content = b"".join(text + as_file([line("good")]) for text, _ in bad)
    counts, done = import_bytes(data, content, check=False)

    assert done.returncode == 1
    assert counts == {"read": 26, "added": 13, "refused": 13}
    reports = dict(text.split(": ", 2)[1:] for text in done.stderr.splitlines()[:-1])
    for index, (_, cause) in enumerate(bad):
        assert cause in reports[f"line {2 * index + 1}"]
    assert [message["content"] for message in exported(data)] == ["good"] * 13 + ["kept"]


def test_a_bad_line_far_into_a_file_has_its_own_number(data):
    lines = [as_file([line(str(number))]) if number % 3 else b"\n" for number in range(20_000)]
    bad = [1, 3_071, 3_074, 20_000]
    for number in bad:
        lines[number - 1] = b"{\n"

    counts, done = import_bytes(data, b"".join(lines), check=False)
    places = [text.split(": ")[1] for text in done.stderr.splitlines()[:-1]]
    assert places == [f"line {number}" for number in bad]
    assert counts["added"] == sum(len(text) > 2 for text in lines)


def test_a_file_as_windows_saves_it_reads_like_a_clean_one(data):
    clean = as_file([line("a"), line("b")])
    saved = b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n\r\n").rstrip()

    assert import_bytes(data, saved)[0] == {"read": 2, "added": 2}
    assert import_bytes(data, clean)[0] == {"read": 2, "already_there": 2}
    assert import_bytes(data, b"")[0] == {}


def test_a_cut_file_is_left_out_and_the_whole_one_does_the_job(data):
    log = chat_log(20_000)
    whole = gzip.compress(as_file(log))

    counts, done = import_bytes(data, whole[: len(whole) // 2], check=False)
    assert done.returncode == 1
    assert "cut short" in done.stderr
    assert counts == {"failed_files": 1}

    import_bytes(data, whole)
    assert without_ids(exported(data)) == log


def test_a_gzip_file_with_a_wrong_byte_or_a_tail_is_reported(data):
    stored = gzip.compress(as_file([line("hello")]), compresslevel=0)

    for damaged in [stored.replace(b"hello", b"jello"), stored + as_file([line("tail")])]:
        done = import_bytes(data, damaged, check=False)[1]
        assert done.returncode == 1
        assert "damaged" in done.stderr
        assert exported(data) == []


def test_a_missing_file_does_not_stop_the_others(data, tmp_path):
    (tmp_path / "good").write_bytes(as_file([line("a")]))
    done = levee("import", tmp_path / "typo", tmp_path / "good", "--data", data, check=False)

    assert done.returncode == 1
    assert "typo: can't read it: No such file" in done.stderr
    assert len(exported(data)) == 1


def test_a_channel_is_exported_once_and_a_mistyped_one_is_named(server, http):
    gone = http.send("emptied", "hello")
    http.call("DELETE", channel_path("emptied", f"messages/{gone['id']}"))
    sent = http.send("general", "hello")

    done = server.cli("export", "--channel=general", "--channel=emptied", "--channel=general")
    assert json.loads(done.stdout) == sent

    done = server.cli("export", "--channel=general", "--channel=genral", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "there is no channel 'genral'" in done.stderr


def test_a_failed_export_keeps_the_file_that_was_there(server, tmp_path):
    (tmp_path / "out").write_text("yesterday's export")
    server.stop()

    assert server.cli("export", "--output", tmp_path / "out", check=False).returncode == 1
    assert [file.read_text() for file in tmp_path.glob("out*")] == ["yesterday's export"]


def test_progress_is_drawn_only_on_a_terminal(data, tmp_path):
    file = tmp_path / "log.jsonl"
    file.write_bytes(as_file(chat_log(5000)))
    assert levee("import", file, "--data", data).stderr == ""

    screen, terminal = pty.openpty()
    subprocess.run([BINARY, "import", file, "--data", data], stderr=terminal, check=True)
    assert b"reading [" in os.read(screen, 4096)
