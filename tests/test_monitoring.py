"""What is hot: the activity, `levee top`, `levee demo`, the metrics and the log."""

import json
import os
import pty
import re
import subprocess

import pytest
from harness import ANY_PORTS, BINARY, ROOT, channel_path, environment, levee, wait_until
from job_client import Jobs

ALERTS = ROOT / "deploy/prometheus-alerts.yaml"
DASHBOARD = ROOT / "deploy/grafana-dashboard.json"


def activity_when(http, condition):
    def check():
        activity = http.call("GET", "/v1/activity", samples=300)
        return activity if condition(activity) else None

    return wait_until(check)


def counts_of(activity, entry, *names):
    return [round(entry[name] * activity["window_seconds"]) for name in names]


def send_batch(http, channels):
    batch = [{"channel_id": each, "author_id": "u1", "content": ""} for each in channels]
    http.call("POST", "/v1/messages/batch", {"messages": batch})


def promtool(*arguments, stdin=""):
    command = ["promtool", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_hot_channel_is_named_with_reads_served_against_reads_of_the_store(http):
    http.send("quiet", "hello")
    send_batch(http, ["hot"] * 5)
    for _ in range(50):
        http.page("hot")
    assert http.request("GET", channel_path("hot"), limit=0)[0] == 400

    activity = activity_when(http, lambda activity: activity["total"]["errors"] > 0)
    hot, quiet = activity["channels"]
    assert (hot["id"], quiet["id"]) == ("hot", "quiet")
    assert counts_of(activity, hot, "reads", "store_reads", "writes", "errors") == [50, 1, 5, 1]
    assert hot["share"] == pytest.approx(56 / 57)

    latency = activity["total"]["read_latency"]
    assert latency["p50_ms"] <= latency["p99_ms"]
    assert any(sample["messages"]["reads"] > 0 for sample in activity["samples"])


def test_a_hot_channel_is_found_among_more_than_can_be_tracked(http):
    for batch in range(5):
        send_batch(http, [f"cold-{batch}-{number}" for number in range(950)] + ["hot"] * 50)

    def has_every_write(activity):
        return counts_of(activity, activity["total"]["messages"], "writes") == [5000]

    assert activity_when(http, has_every_write)["channels"][0]["id"] == "hot"
    assert "cold-" not in http.fetch("GET", "/metrics").text


def test_an_account_shows_its_backlog_wait_and_worker_time_against_its_weight(http):
    jobs = Jobs(http)
    http.call("PATCH", "/v1/accounts/starved", {"weight": 3})
    jobs.enqueue(*[{"account": "holder"}] * 3, {"account": "starved", "function": "unserved"})
    done, failed, _held = jobs.lease(functions=["f"], max_jobs=3, lease_ms=600_000)
    jobs.report("complete", done)
    jobs.report("fail", failed, permanent=True)

    activity = activity_when(http, lambda activity: activity["total"]["jobs"]["failed"] > 0)
    holder, starved = activity["accounts"]
    assert counts_of(activity, holder, "enqueued", "leased", "completed", "failed") == [3, 3, 1, 1]
    assert 0 <= holder["mean_wait_ms"] <= holder["max_wait_ms"]
    assert (holder["worker_share"], holder["weight_share"]) == (1, 0.25)
    assert (starved["worker_share"], starved["weight_share"]) == (0, 0.75)
    assert starved["account"]["counts"]["ready"] == 1
    assert http.metric("levee_leases_held") == 1


def test_a_backlog_without_traffic_is_found_after_a_restart(server, http):
    for account, count in [("small", 2), ("Big-Shop", 1000), ("middle-shop", 5)]:
        Jobs(http).enqueue(*[{"account": account}] * count)
    http.call("PATCH", "/v1/accounts/small", {"paused": True})
    server.restart()
    http = server.http()

    backlog = http.call("GET", "/v1/backlog", limit=1)
    assert (backlog["ready"], backlog["accounts_with_backlog"]) == (1007, 3)
    assert [(each["account"]["id"], each["stuck"]) for each in backlog["backlogs"]] == [
        ("Big-Shop", True)
    ]
    assert "1,000 ready and not draining, 0 running: Big-Shop" in server.cli("top").stdout

    def listed(*flags):
        reply = server.cli_json("accounts", *flags)
        return [each["id"] for each in reply["accounts"]]

    assert listed("--backlog") == ["Big-Shop", "middle-shop", "small"]
    assert listed("--search", "SHOP") == ["Big-Shop", "middle-shop"]
    assert listed("--backlog", "--paused") == listed("--paused") == ["small"]
    assert http.request("GET", "/v1/accounts", order="backlog", cursor="x")[0] == 400


def test_a_flood_is_kept_as_an_incident(server, http):
    def incidents_after_another_batch():
        send_batch(http, ["stadium"] * 1000)
        return http.call("GET", "/v1/activity")["incidents"]

    incident = wait_until(incidents_after_another_batch)[0]
    assert (incident["channel"], incident["peak_rate"] >= 500) == ("stadium", True)
    assert re.search(r"flood +up to .*: channel stadium", server.cli("top").stdout)


def test_bad_limits_are_named(server, http):
    for query, cause in [({"limit": 101}, "limit must be 1"), ({"samples": -1}, "samples must be")]:
        assert cause in http.request("GET", "/v1/activity", **query)[1]["error"]["message"]
    assert "--limit must be 1 to 100" in server.cli("top", "--limit", 0, check=False).stderr
    assert "--seconds must be 1" in server.cli("demo", "--seconds", 0, check=False).stderr


def test_top_redraws_on_a_terminal_and_outlasts_the_server(server, http):
    screen, terminal = pty.openpty()
    command = [BINARY, "top", "--server", server.grpc_address]
    top = subprocess.Popen(command, stdout=terminal, env=environment())

    def watch_for(text):
        shown = b""
        while text not in shown:
            shown += os.read(screen, 4096)
        return shown

    try:
        assert b"\x1b[H" in watch_for(b"(none)")
        http.send("general", "hello")
        watch_for(b"general")
        server.stop()
        watch_for(b"can't reach a Levee server")
    finally:
        top.kill()
        top.wait()


def test_the_demo_floods_a_channel_and_a_tenant_and_leaves_other_jobs_alone(server, http):
    Jobs(http).enqueue({})
    report = server.cli("demo", "--seconds", 1).stdout
    assert re.search(r"the flood read [\d,]+ pages", report)
    assert re.search(r"the flood enqueued [\d,]+ jobs", report)

    wait_until(lambda: "demo-importer" in server.cli("top").stdout)
    top = server.cli("top", "--limit", 100).stdout
    assert "demo-announcements" in top
    assert "\x1b" not in top

    assert Jobs(http).counts() == {"ready": 1}
    assert Jobs(http).counts("demo-importer") == {}
    assert Jobs(http).counts("demo-forum") == {"dead": 3}


def test_promtool_accepts_the_metrics(http):
    http.send("c", "hello")
    http.request("GET", channel_path("c"), limit=0)

    metrics = http.fetch("GET", "/metrics").text
    assert 'levee_request_seconds_bucket{operation="SendMessage",le="+Inf"} 1' in metrics
    promtool("check", "metrics", stdin=metrics)


def test_promtool_accepts_the_alerts_and_the_dashboards_queries(tmp_path):
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", ROOT / "tests/alerts_test.yaml")

    panels = json.loads(DASHBOARD.read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    rules = [
        {"record": f"query_{number}", "expr": query.replace("$__rate_interval", "1m")}
        for number, query in enumerate(queries)
    ]
    (tmp_path / "rules.yaml").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yaml")


def test_the_alerts_and_the_dashboard_use_only_what_the_server_exports(http):
    http.request("GET", channel_path("c"), limit=0)
    exported = set(re.findall(r"^levee_\w+", http.fetch("GET", "/metrics").text, re.MULTILINE))

    used = set(re.findall(r"levee_\w+", ALERTS.read_text() + DASHBOARD.read_text()))
    assert used
    assert used - exported == set()


def test_the_json_log_names_a_flooding_channel(start_server, data):
    server = start_server("--data", data, *ANY_PORTS, "--log-format", "json", "--node-id", 7)
    http = server.http()
    name = 'say "hi" \\ ünï'

    def flood_is_logged():
        send_batch(http, [name] * 1000)
        return any("hot_channel" in line for line in server.log)

    wait_until(flood_is_logged)
    lines = [json.loads(line) for line in server.log]
    events = {line.get("event"): line for line in lines}
    assert all(line["node"] == 7 and {"time", "level", "message"} <= line.keys() for line in lines)
    assert events["serving"]["http"] == server.http_address
    assert (events["hot_channel"]["channel"], events["hot_channel"]["share"]) == (name, 1)


@pytest.mark.parametrize("flag", ["--log-format", "--log-level"])
def test_a_bad_log_setting_is_named(data, flag):
    done = levee("serve", "--data", data, *ANY_PORTS, flag, "loud", check=False)
    assert (done.returncode, f"{flag} must be" in done.stderr) == (2, True)
