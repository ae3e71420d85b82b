"""Each message operation, over HTTP."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from harness import channel_path

EPOCH_MS = 1_420_070_400_000
CHANGES = channel_path("c", "changes")


def message_path(message):
    return channel_path(message["channel_id"], f"messages/{message['id']}")


def contents(page):
    return "".join(message["content"] for message in page["messages"])


def test_a_message_comes_back_as_it_was_sent(http):
    channel = "général / 雑談 ?#%+"
    content = 'nul \0, quote ", backslash \\, line\nbreak, 🌊'
    metadata = {"z": 2**64 + 1, "a": [-(10**30), 0.1, None, {"deep": True}]}

    sent = http.send(channel, content, metadata=metadata, reply_to=-7, author_id=42)

    time = datetime.fromtimestamp(((int(sent["id"]) >> 22) + EPOCH_MS) / 1000, UTC)
    assert sent == {
        "id": sent["id"],
        "channel_id": channel,
        "author_id": "42",
        "content": content,
        "timestamp": time.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "reply_to": "-7",
        "metadata": metadata,
    }
    assert list(sent["metadata"]) == ["z", "a"]
    assert http.call("GET", message_path(sent)) == sent
    assert http.page(channel) == {"messages": [sent]}


def test_empty_content_is_kept_and_an_unknown_channel_is_empty(http):
    assert http.send("c", "")["content"] == ""
    assert http.page("nobody-wrote-here") == {"messages": []}


def test_pages_lie_before_after_and_around_their_cursor(http):
    ids = {letter: http.send("c", letter)["id"] for letter in "abcdefg"}

    def page(**query):
        found = http.page("c", **query)
        letters = {id_: letter for letter, id_ in ids.items()}
        return letters.get(found.get("newer")), contents(found), letters.get(found.get("older"))

    assert page(limit=3) == (None, "gfe", "e")
    assert page(limit=3, before=ids["d"]) == ("c", "cba", None)
    assert page(limit=2, after=ids["b"]) == ("d", "dc", "c")
    assert page(limit=3, around=ids["d"]) == ("e", "edc", "c")
    assert page(limit=4, around=ids["g"]) == (None, "gfed", "d")
    assert page(after="2000-01-01T00:00:00+02:00") == (None, "gfedcba", None)
    assert page(before="9999-01-01T00:00:00Z") == (None, "gfedcba", None)


def test_a_page_of_huge_messages_is_cut_short_with_its_cursor(http):
    sent = [http.send("c", "x" * (128 << 10)) for _ in range(30)]

    assert len(http.page("c")["messages"]) == 24
    assert http.history("c") == sent


def test_an_edit_raises_the_version_and_only_new_content_marks_it_edited(http):
    sent = http.send("c", "first")
    path = message_path(sent)

    tagged = http.call("PATCH", path, {"metadata": {"pinned": True}, "if_version": sent["id"]})
    assert int(tagged["version"]) > int(sent["id"])
    assert "edited_timestamp" not in tagged

    status, reply = http.request("PATCH", path, {"content": "lost", "if_version": sent["id"]})
    assert (status, reply["error"]["code"]) == (409, "failed_precondition")

    edited = http.call("PATCH", path, {"content": "second", "metadata": None})
    assert edited.keys() == sent.keys() | {"version", "edited_timestamp"}
    assert http.page("c")["messages"] == [edited]


def test_delete_bulk_delete_and_purge(http):
    sent = {letter: http.send("c", letter) for letter in "abcdef"}

    for _ in range(2):
        assert http.call("DELETE", message_path(sent["f"])) == {}
    assert http.request("GET", message_path(sent["f"]))[0] == 404
    assert http.request("PATCH", message_path(sent["f"]), {"content": "back"})[0] == 404

    ids = [sent["c"]["id"], int(sent["e"]["id"]), 12345]
    http.call("POST", channel_path("c", "messages/bulk-delete"), {"ids": ids})
    assert contents(http.page("c")) == "dba"

    http.call("POST", channel_path("c", "purge"), {"before": int(sent["b"]["id"])})
    assert contents(http.page("c")) == "db"

    http.call("POST", channel_path("c", "purge"), {"before": "2999-01-01T00:00:00Z"})
    http.send("c", "g")
    assert contents(http.page("c")) == "g"


def test_a_nonce_gives_the_same_message_after_a_restart_and_never_revives_it(server):
    sent = server.http().send("c", "once", nonce="n")
    server.restart()

    http = server.http()
    assert http.send("c", "once", nonce="n") == sent
    other = {"author_id": "u1", "content": "twice", "nonce": "n"}
    assert http.request("POST", channel_path("c"), other)[0] == 409
    assert http.send("c", "once", nonce="n", author_id="u2")["id"] != sent["id"]

    http.call("DELETE", message_path(sent))
    repeat = {"author_id": "u1", "content": "once", "nonce": "n"}
    assert http.request("POST", channel_path("c"), repeat)[0] == 404


def test_a_batch_keeps_its_order_and_fails_item_by_item(http):
    http.call("DELETE", message_path(http.send("c0", "gone", nonce="n")))
    batch = [
        {"channel_id": f"c{number % 3}", "author_id": "u1", "content": str(number)}
        for number in range(1000)
    ]
    batch[3]["nonce"] = "n"

    entries = http.call("POST", "/v1/messages/batch", {"messages": batch})["messages"]

    assert entries.pop(3)["error"]["code"] == "not_found"
    assert [int(entry["content"]) for entry in entries] == [n for n in range(1000) if n != 3]
    assert http.history("c1") == [entry for entry in entries if entry["channel_id"] == "c1"]


def test_the_feed_tells_each_kind_of_change(http):
    old = http.send("c", "old")
    start = http.call("GET", CHANGES)
    assert (start["changes"], start["resync"]) == ([], False)

    kept = http.send("c", "kept")
    edited = http.call("PATCH", message_path(kept), {"content": "edited"})
    http.call("DELETE", message_path(old))
    http.call("POST", channel_path("c", "purge"), {"before": kept["id"]})

    assert http.call("GET", CHANGES, after=start["cursor"])["changes"] == [
        {"type": "sent", "message": edited},
        {"type": "edited", "message": edited},
        {"type": "deleted", "id": old["id"]},
        {"type": "purged", "before": kept["id"]},
    ]
    assert http.call("GET", CHANGES, after="2020-01-01T00:00:00Z")["resync"]


def test_a_long_poll_ends_with_a_change_or_its_time(server, http):
    cursor = http.call("GET", CHANGES, wait_ms=50)["cursor"]

    with ThreadPoolExecutor() as pool:
        poll = pool.submit(server.http().call, "GET", CHANGES, after=cursor, wait_ms=300_000)
        sent = http.send("c", "news")
        assert poll.result()["changes"] == [{"type": "sent", "message": sent}]


@pytest.mark.parametrize("limit", [1, 2, 3, 100])
def test_channels_are_listed_by_cursor(http, limit):
    for name in ["b", "a/b", "ü"]:
        http.send(name, "hello")

    pages = [http.call("GET", "/v1/channels", limit=limit)]
    while "cursor" in pages[-1]:
        pages.append(http.call("GET", "/v1/channels", limit=limit, cursor=pages[-1]["cursor"]))
    assert [channel["id"] for page in pages for channel in page["channels"]] == ["a/b", "b", "ü"]


def test_a_hot_page_reaches_the_store_once_for_each_write(http):
    for content in "ab":
        http.send("c", content)
        for _ in range(50):
            assert http.page("c")["messages"][0]["content"] == content

    assert http.metric("levee_message_reads_total") == 100
    assert http.metric("levee_store_reads_total") == 2
    assert http.call("GET", "/healthz") == {"status": "ok"}
