"""What the tests of retention and erasure share."""

from datetime import UTC, datetime, timedelta

from harness import channel_path, wait_until

FAILED, MISUSED = 1, 2


def erase(http, **subject):
    """Gives the erasure once it is done."""
    return when_done(http, http.call("POST", "/v1/erasures", subject))


def when_done(http, erasure):
    path = f"/v1/erasures/{erasure['id']}"
    return wait_until(lambda: (status := http.call("GET", path))["state"] == "done" and status)


def counts_of(erasure):
    """Only what it has removed some of."""
    counts = erasure["counts"].items()
    return {name: int(count) for name, count in counts if int(count) and name != "rewritten_bytes"}


def set_rule(http, **fields):
    return http.call("PUT", "/v1/retention", fields)


def import_aged(http, channels, ages_in_days, content="aged {age}"):
    """Gives the new messages' IDs."""
    now = datetime.now(UTC)
    messages = [
        {
            "channel_id": channel,
            "author_id": "u1",
            "content": content.format(age=age),
            "timestamp": (now - timedelta(days=age)).isoformat(timespec="milliseconds"),
        }
        for channel in channels
        for age in ages_in_days
    ]
    reply = http.call("POST", "/v1/messages/import", {"messages": messages})
    return [entry["id"] for entry in reply["messages"]]


def texts_in(http, channel):
    return [message["content"] for message in http.history(channel)]


def channel_names(http):
    return [channel["id"] for channel in http.call("GET", "/v1/channels", limit=1000)["channels"]]


def message_path(message, rest=""):
    return channel_path(message["channel_id"], f"messages/{message['id']}{rest}")


def complaint(server, *arguments, status=MISUSED):
    done = server.cli(*arguments, check=False)
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    return done.stderr
