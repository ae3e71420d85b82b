"""The console, in real Chromium against a real server."""

import itertools
import json
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest
from access_support import TOKENS, WITH_TOKENS, bearer
from browser import Browser
from fdb_support import fresh_fdb_url, needs_fdb
from harness import ANY_PORTS, channel_path, wait_until
from job_client import Jobs
from migration_support import migrate
from shard_support import add_backlog, settled

HTML = '<img src=x onerror="document.title=1"><script>document.title=2</script><b>&amp;/?#%'


@pytest.fixture(scope="module")
def chromium():
    started = Browser()
    yield started
    started.driver.quit()


@pytest.fixture
def browser(chromium):
    yield chromium
    chromium.driver.get("about:blank")
    assert chromium.script_errors() == []


def bury(http, account, *job_ids, error="it broke", **fields):
    jobs = Jobs(http)
    jobs.enqueue(*[{"account": account, "id": job_id, **fields} for job_id in job_ids])
    for job in jobs.lease(max_jobs=len(job_ids)):
        jobs.report("fail", job, permanent=True, error=error)


def test_every_view_of_an_empty_server_says_so_and_loads_nothing_from_elsewhere(browser, server):
    browser.open(server)
    for tab, text in [
        ("Overview", "This node is idle"),
        ("Channels", "None has been written to"),
        ("Partitions", "There are no messages"),
        ("Accounts", "An account appears with its first job"),
        ("Dead jobs", "No job is dead"),
        ("Cluster", "No migration is under way"),
    ]:
        browser.click(tab)
        browser.wait_for(text, "main")

    script = (
        "return performance.getEntriesByType('resource').map((each) => new URL(each.name).host)"
    )
    assert set(browser.driver.execute_script(script)) == {server.http_address}


def test_the_overview_names_a_flood_and_plots_it(browser, server, http):
    browser.open(server)
    batch = {"messages": [{"channel_id": "stadium", "author_id": "u1", "content": "goal"}] * 1000}

    def flood_is_shown():
        http.call("POST", "/v1/messages/batch", batch)
        is_plotted = any(re.match("[1-9]", value) for value in browser.texts(".u-value")[:4])
        return is_plotted and any("stadium" in text for text in browser.texts(".callout.warn"))

    wait_until(flood_is_shown)
    assert len(browser.texts(".plot canvas")) == 4

    browser.click("stadium")
    browser.wait_for("goal", ".content")


def test_history_pages_both_ways_and_jumps_to_a_date(browser, server, http):
    noon = datetime(2020, 1, 1, 12, tzinfo=UTC)
    messages = [
        {"content": str(day), "timestamp": (noon + timedelta(days=day)).isoformat()}
        | {"channel_id": "diary", "author_id": "u1"}
        for day in range(60)
    ]
    http.call("POST", "/v1/messages/import", {"messages": messages})

    def wait_for_days(newest, oldest):
        days = [str(day) for day in range(newest, oldest - 1, -1)]
        wait_until(lambda: browser.texts(".content") == days)

    browser.open(server, "channels")
    for label, newest, oldest in [("diary", 59, 35), ("Older", 34, 10), ("Older", 9, 0)]:
        browser.click(label)
        wait_for_days(newest, oldest)
    assert "Older" not in browser.texts("a")

    browser.click("Newer")
    wait_for_days(34, 10)

    browser.type("input[type=date]", "01312020")
    browser.click("Jump")
    wait_for_days(42, 18)

    browser.click("Newest")
    http.send("diary", "just now")
    browser.wait_for("just now", ".content")


def test_history_shows_reactions_pins_and_mentions_as_text_and_opens_a_thread(
    browser, server, http
):
    parent = http.send("c", "question", mentions=[HTML])["id"]
    http.send("c", "answer", reply_to=parent)
    http.send("c", "aside")
    for user in ["ann", "bob"]:
        reaction = f"messages/{parent}/reactions/{quote(HTML, safe='')}/{user}"
        http.call("PUT", channel_path("c", reaction))
    http.call("PUT", channel_path("c", f"pins/{parent}"))

    browser.open(server, "channels?id=c")
    wait_until(lambda: browser.texts(".message .badge") == ["pinned", f"{HTML} 2", f"@{HTML}"])
    assert browser.driver.find_elements("css selector", "main :is(img, script, b)") == []

    browser.click("1 reply")
    wait_until(lambda: browser.texts(".content") == ["answer"])
    browser.click("Whole channel")
    wait_until(lambda: browser.texts(".content") == ["aside", "answer", "question"])


def test_html_in_messages_names_and_payloads_is_shown_as_text(browser, server, http):
    metadata = {"html": HTML, "id": 2**63 - 1}
    as_json = json.dumps(metadata, separators=(",", ":"))
    http.send(HTML, HTML, author_id=HTML, metadata=metadata)
    bury(http, HTML, HTML, error=HTML, function=HTML, payload=metadata)

    name = quote(HTML, safe="")
    for view, selector, expected in [
        ("overview", "a.name", [HTML, HTML]),
        (f"channels?id={name}", ".message :is(strong, .content, .json)", [HTML, HTML, as_json]),
        ("partitions", "a.name", [HTML]),
        (f"account?id={name}&state=dead", "h1, td.prose", [HTML, HTML, as_json, HTML]),
    ]:
        browser.open(server, view)
        wait_until(lambda selector=selector, texts=expected: browser.texts(selector) == texts)
        assert browser.driver.find_elements("css selector", "main :is(img, script, b)") == []
        assert browser.driver.title == "Levee"


def test_dead_jobs_are_redriven_one_or_all(browser, server, http):
    bury(http, "acme", "first", "second", "third")
    browser.open(server, "dead")
    browser.click("Inspect")
    browser.wait_for("it broke")

    browser.click("Redrive")
    browser.wait_for("2 dead")
    assert Jobs(http).counts("acme") == {"ready": 1, "dead": 2}

    browser.click("Redrive all")
    browser.driver.switch_to.alert.accept()
    browser.wait_for("No job is dead")
    assert Jobs(http).counts("acme") == {"ready": 3}


def test_an_account_is_paused_and_resumed(browser, server, http):
    Jobs(http).enqueue({"account": "acme"})
    browser.open(server, "account?id=acme")

    browser.click("Pause")
    browser.wait_for("paused", ".badge")
    assert Jobs(http).lease() == []

    browser.click("Resume")
    browser.wait_for("Resumed acme")
    assert len(Jobs(http).lease()) == 1


def test_the_cluster_view_follows_a_migration(browser, server, http, tmp_path):
    http.send("c", "hello")
    http.call("POST", "/v1/shards", {"pool": "video"})
    migrate(server, "start", "--to", f"rocksdb:{tmp_path / 'new'}", "--wait")

    browser.open(server, "cluster")
    browser.wait_for("copied", ".badge.current")
    assert {"video", server.grpc_address} <= set(browser.texts("td"))


@needs_fdb
def test_the_cluster_view_shows_who_schedules_a_shard(browser, start_server, data):
    server = start_server("--data", data, f"--queue=default={fresh_fdb_url()}", *ANY_PORTS)
    Jobs(server.http()).enqueue({})

    browser.open(server, "cluster")
    wait_until(lambda: browser.texts("td").count(server.grpc_address) == 2)  # The ring has it too.


def test_the_cluster_view_shows_a_move(browser, start_server, data, tmp_path):
    server = start_server("--data", data, f"--queue=gold=rocksdb:{tmp_path / 'gold'}", *ANY_PORTS)
    browser.open(server, "cluster")
    browser.wait_for("No account is moving")

    add_backlog(server, "mover", thousands=10)
    tiers = itertools.cycle(["gold", "default"])

    def is_shown_after_another_move():
        server.http().call("PATCH", "/v1/accounts/mover", {"tier": next(tiers)})
        settled(server, "mover")
        return "mover" in browser.texts("td")

    wait_until(is_shown_after_another_move)


def test_the_token_prompt(browser, start_server, data):
    server = start_server("--data", data, *ANY_PORTS, env=WITH_TOKENS)
    admin = server.http(headers=bearer("admin"))
    bury(admin, "acme", "job")

    browser.open(server, "account?id=acme&state=dead")
    browser.wait_for("This server needs a token")
    browser.type("#token", "not-the-token\n")
    browser.wait_for("The server doesn't know that token")
    assert "acme" not in browser.texts("main")[0]

    browser.type("#token", TOKENS["read"] + "\n")
    browser.click("Redrive")
    browser.wait_for("Redrive failed: the token lacks the scope 'admin'")

    browser.click("Change token")
    browser.type("#token", TOKENS["admin"] + "\n")
    browser.driver.refresh()
    browser.click("Redrive")
    browser.wait_for("1 job of acme will run again")
    assert Jobs(admin).counts("acme") == {"ready": 1}


def test_a_server_that_has_gone_is_reported(browser, server):
    browser.open(server)
    browser.wait_for("This node is idle")
    server.stop()
    browser.wait_for("the server doesn't answer", "#problem")


def test_a_page_from_another_origin_cannot_write(browser, server, http, start_server, tmp_path):
    elsewhere = start_server("--data", tmp_path / "elsewhere", *ANY_PORTS)
    browser.driver.get(f"http://{elsewhere.http_address}/healthz")

    post = """return fetch(arguments[0], {
        method: "POST", mode: "no-cors", body: '{"author_id": "u1", "content": "forged"}'
    }).catch(() => {})"""
    browser.driver.execute_script(post, f"http://{server.http_address}{channel_path('c')}")

    refusals = 'levee_request_errors_total{code="permission_denied",operation="SendMessage"}'
    assert http.metric(refusals) == 1
    assert http.history("c") == []
