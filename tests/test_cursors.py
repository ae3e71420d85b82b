"""Digits are an ID, so a Unix time that is given as a cursor must not pass for one."""

import time
from datetime import UTC, datetime

import pytest
from harness import channel_path
from stock_grpc import StockClient

EPOCH_MS = 1_420_070_400_000
DAY_SECONDS = 86_400
PURGE = channel_path("c", "purge")
UNITS = {"seconds": 1, "milliseconds": 10**3, "microseconds": 10**6, "nanoseconds": 10**9}
READS = [
    ("messages", "before"),
    ("messages", "after"),
    ("messages", "around"),
    ("changes", "after"),
    ("export", "cursor"),
]


def recent_second():
    """A month ago, and odd, so that it is no millisecond's first ID in any unit."""
    return int(time.time()) - 30 * DAY_SECONDS | 1


def rfc_3339(unix_seconds):
    return datetime.fromtimestamp(unix_seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def test_a_purge_refuses_a_unix_time_and_says_what_to_give(http):
    sent = http.send("c", "kept")
    second = recent_second()

    for unit, per_second in UNITS.items():
        status, reply = http.request("POST", PURGE, {"before": second * per_second})
        assert status == 400, unit
        assert f"a Unix time in {unit} " in reply["error"]["message"]
        assert reply["error"]["message"].endswith(rfc_3339(second))
    assert http.history("c") == [sent]


@pytest.mark.parametrize(("route", "field"), READS)
def test_a_read_refuses_a_unix_time(http, route, field):
    http.send("c", "hello")

    for unit in ["seconds", "milliseconds", "microseconds"]:
        cursor = {field: recent_second() * UNITS[unit]}
        status, reply = http.request("GET", channel_path("c", route), **cursor)
        assert status == 400, unit
        assert reply["error"]["message"].startswith(f"{field} is {cursor[field]}, which looks like")


def test_imported_ids_that_look_like_unix_times_are_ids(http):
    first = recent_second()
    ids = [first + 10 * number for number in range(5)]
    messages = [{"id": each, "channel_id": "c", "author_id": "u1", "content": ""} for each in ids]
    http.call("POST", "/v1/messages/import", {"messages": messages})
    http.call("DELETE", channel_path("c", f"messages/{ids[1]}"))

    for route, field in READS:
        for cursor in [ids[0], ids[1], ids[2] + 1]:
            http.call("GET", channel_path("c", route), **{field: cursor})

    assert http.request("POST", PURGE, {"before": ids[2] + 5})[0] == 400
    assert http.request("POST", channel_path("other", "purge"), {"before": ids[3]})[0] == 400
    for _ in range(2):
        assert http.call("POST", PURGE, {"before": ids[3]})["before"] == str(ids[3])
    assert [int(each["id"]) for each in http.history("c")] == ids[3:]


def test_a_purge_tells_the_id_and_time_that_it_used(server, http):
    first = http.send("c", "first")
    used = {"before": first["id"], "timestamp": first["timestamp"]}
    assert http.call("POST", PURGE, {"before": first["id"]}) == used
    assert http.call("POST", channel_path("other", "purge"), {"before": first["id"]}) == used

    second = recent_second()
    used = {"before": str(second * 1000 - EPOCH_MS << 22), "timestamp": rfc_3339(second)}
    assert http.call("POST", PURGE, {"before": used["timestamp"]}) == used
    assert http.call("POST", PURGE, {"before": used["before"]}) == used
    assert http.history("c") == [first]

    for future in ["2999-01-01T00:00:00Z", str(2**63 - 1)]:
        earlier = http.send("c", "earlier")
        reply = StockClient(server.grpc_address).PurgeMessages(channel_id="c", before=future)
        later = http.send("c", "later")

        assert int(earlier["id"]) < reply.before < int(later["id"])
        assert reply.timestamp.ToMilliseconds() == (reply.before >> 22) + EPOCH_MS
        assert http.history("c") == [later]
