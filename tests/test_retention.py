"""Retention rules through the API, and `levee retention`."""

from cql_support import needs_cql
from erasure_support import (
    FAILED,
    channel_names,
    complaint,
    import_aged,
    set_rule,
    texts_in,
)
from harness import answering, channel_path, wait_until
from stock_grpc import StockClient


def rule_of(http, **scope):
    return http.call("GET", "/v1/retention", **scope)


def dry_run(http, **fields):
    """Gives the totals, and how many calls they took."""
    replies = [set_rule(http, dry_run=True, **fields)]
    while "cursor" in replies[-1]:
        replies.append(set_rule(http, dry_run=True, cursor=replies[-1]["cursor"], **fields))
    return replies[-1]["would_delete"], len(replies)


def test_a_channels_rule_wins_and_what_has_expired_stays_gone(server, http):
    import_aged(http, ["acme/a", "acme/legal", "other"], [20, 1])
    import_aged(http, ["acme/old"], [20])
    cursor = http.call("GET", channel_path("acme/a", "changes"))["cursor"]

    assert set_rule(http, channel="acme/legal", days=90) == {"channel": "acme/legal", "days": 90}
    assert set_rule(http, account="acme", days=10) == {"account": "acme", "days": 10}
    assert texts_in(http, "acme/a") == ["aged 1"]
    assert texts_in(http, "acme/legal") == texts_in(http, "other") == ["aged 20", "aged 1"]
    assert rule_of(http, channel="acme/a") == {"channel": "acme/a", "effective_days": 10}

    assert set_rule(http, account="acme", days=None) == {"account": "acme"}
    server.restart()
    http = server.http()
    assert texts_in(http, "acme/a") == ["aged 1"]
    assert rule_of(http) == {"rules": [{"channel": "acme/legal", "days": 90}]}

    wait_until(lambda: "acme/old" not in channel_names(http))
    feed = http.call("GET", channel_path("acme/a", "changes"), after=cursor, wait_ms=50_000)
    assert [change["type"] for change in feed["changes"]] == ["purged"]


def test_a_dry_run_counts_across_calls_and_changes_nothing(http):
    import_aged(http, [f"acme/{number}" for number in range(250)], [30, 20, 1], content="12345")
    import_aged(http, ["acme/large"] * 15, [20], content="x" * 100_000)

    totals, calls = dry_run(http, account="acme", days=10)
    assert totals == {"messages": 515, "channels": 251, "bytes": 500 * 5 + 15 * 100_000}
    assert calls > 1
    assert dry_run(http, channel="acme/0", days=25)[0]["messages"] == 1
    assert len(http.history("acme/0")) == 3
    assert rule_of(http) == {}

    cursor = set_rule(http, account="acme", days=10, dry_run=True)["cursor"]
    for fields in [{"account": "acme"}, {"account": "zeta", "dry_run": True}]:
        status, reply = http.request(
            "PUT", "/v1/retention", {"days": 10, "cursor": cursor} | fields
        )
        assert (status, "cursor" in reply["error"]["message"]) == (400, True)


def test_a_bad_rule_is_refused_and_the_rest_are_listed(server, http):
    for body, cause in [
        ({"days": 1}, "either account or channel"),
        ({"account": "a", "channel": "a/c", "days": 1}, "either account or channel"),
        ({"account": "a/c", "days": 1}, "before the first slash"),
        ({"channel": "", "days": 1}, "channel"),
        ({"account": "a"}, "either days"),
        ({"account": "a", "days": 0}, "days must be 1 to 36500"),
        ({"account": "a", "days": 36_501}, "days must be 1 to 36500"),
        ({"account": "a", "days": 1, "dry_run": True, "cursor": "?"}, "cursor"),
    ]:
        status, reply = http.request("PUT", "/v1/retention", body)
        assert (status, cause in reply["error"]["message"]) == (400, True), reply

    client = StockClient(server.grpc_address, "levee.v1.Retention")
    rules = [{"account": "a:1"}, {"account": "b"}, {"channel": "a/c"}]
    for scope in [*rules, {"account": "a:2"}]:
        assert client.SetRetention(days=7, **scope).days == 7
    client.SetRetention(account="a:2", clear=["days"])

    pages = [rule_of(http, limit=1)]
    while "cursor" in pages[-1]:
        pages.append(rule_of(http, limit=1, cursor=pages[-1]["cursor"]))
    assert [page["rules"] for page in pages] == [[scope | {"days": 7}] for scope in rules]


@needs_cql
def test_a_rule_holds_on_every_node_of_a_ring_once_it_is_set(start_node):
    first, second = start_node("a").http(), start_node("b").http()
    channels = [f"acme/{number}" for number in range(6)]
    import_aged(first, channels, [30, 20, 1])

    for http, days, left in [(first, 25, 2), (second, 10, 1)]:
        assert dry_run(http, account="acme", days=days)[0]["messages"] == len(channels)
        assert set_rule(http, account="acme", days=days) == {"account": "acme", "days": days}
        assert {len(node.history(each)) for node in [first, second] for each in channels} == {left}


def test_the_command_says_what_it_would_delete_and_asks(server, http):
    import_aged(http, ["acme/a", "acme/legal"], [20, 1], content="12345")
    set_days = ["retention", "--account", "acme", "--days", 10]

    assert "delete 2 messages (10 B) in 2 channels" in server.cli(*set_days, "--dry-run").stdout
    assert "add --yes to delete the messages of account 'acme'" in complaint(server, *set_days)
    declined = answering("", server, *set_days)
    assert declined.returncode == FAILED
    assert (
        "after 10 days, which deletes 2 messages (10 B) in 2 channels now? [y/N]" in declined.stderr
    )
    assert rule_of(http) == {}

    server.cli("retention", "--channel", "acme/legal", "--days", 90, "--yes")
    assert answering("y", server, *set_days).stdout == "account 'acme' keeps messages for 10 days\n"
    assert "by its account's rule" in server.cli("retention", "--channel", "acme/a").stdout
    assert server.cli_json("retention") == rule_of(http)
    assert [row.split() for row in server.cli("retention").stdout.splitlines()[1:]] == [
        ["10", "account", "acme"],
        ["90", "channel", "acme/legal"],
    ]

    clearing = complaint(server, "retention", "--channel", "acme/legal", "--days", "none")
    assert "under its account's rule, which deletes 1 message" in clearing

    # Nothing is old enough yet, but it would go after 10 days instead of 90.
    server.cli("retention", "--channel", "acme/a", "--days", 90, "--yes")
    clearing = complaint(server, "retention", "--channel", "acme/a", "--days", "none")
    assert "under its account's rule, which deletes no message now" in clearing
    assert "has no rule" in server.cli("retention", "--account", "acme", "--days", "none").stdout


def test_the_command_refuses_mistakes(server, http):
    http.send("acme/general", "hello")

    for arguments, cause in [
        (["--days", 1, "--yes"], "--days needs --account or --channel"),
        (["--account", "acme", "--days", "1w"], "--days must be a whole number or none"),
        (["--account", "acme", "--days", 0], "--days must be 1 to"),
        (["--account", "acme", "--dry-run"], "go with --days"),
    ]:
        assert cause in complaint(server, "retention", *arguments)

    for scope, meant in [("--account=acmee", "acme"), ("--channel=acme/generl", "acme/general")]:
        refusal = complaint(server, "retention", scope, "--days", 1, "--yes", status=FAILED)
        assert f"did you mean '{meant}'?" in refusal
        assert f"did you mean '{meant}'?" in server.cli("retention", scope).stderr
    assert rule_of(http) == {}

    server.cli("retention", "--account", "early", "--days", 1, "--yes", "--create")
    assert rule_of(http, account="early")["days"] == 1
