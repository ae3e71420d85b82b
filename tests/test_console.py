"""The console, in real Chromium against a real server."""

import itertools
import json
import re
import signal
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from access_support import TOKENS, WITH_TOKENS, bearer, sign, signing_flags
from console_support import CUT_OFF, TEXT_COLOURS, contrast, fill_every_view
from cql_support import needs_cql
from fdb_support import fresh_fdb_url, needs_fdb
from harness import ANY_PORTS, channel_path, wait_until
from job_client import Jobs
from migration_support import migrate
from ring_support import channel_owned_by
from selenium.webdriver import Keys
from shard_support import add_backlog, settled

HTML = '<img src=x onerror="document.title=1"><script>document.title=2</script><b>&amp;/?#%'


def test_every_view_of_an_empty_server_says_so_and_loads_nothing_from_elsewhere(browser, server):
    browser.open(server)
    for tab, text in [
        ("Overview", "This node is idle"),
        ("Channels", "None has been written to"),
        ("Partitions", "There are no messages"),
        ("Accounts", "An account appears with its first job"),
        ("Functions", "No function has jobs or settings"),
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

    browser.wait_for("Flooded lately: stadium")
    browser.wait_for("stadium", "[data-key='Recent floods']")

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
        if label == "Older":
            wait_until(lambda: browser.focused().text == "Older")
    assert "Older" not in browser.texts("a")

    browser.click("Newer")
    wait_for_days(34, 10)

    browser.type("input[type=date]", "01312020")
    browser.click("Jump")
    wait_for_days(42, 18)
    shown = browser.texts(".content, .landing")
    assert shown[shown.index("30") + 1].startswith("Jumped to 2020-01-31 00:00:00")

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
    as_json = json.dumps(metadata)
    http.send(HTML, HTML, author_id=HTML, metadata=metadata)
    Jobs(http).bury(HTML, HTML, error=HTML, function=HTML, payload=metadata)

    name = quote(HTML, safe="")
    for view, selector, expected in [
        ("overview", "a.name", [HTML, HTML]),
        (f"channels?id={name}", ".message :is(strong, .content, .json)", [HTML, HTML, as_json]),
        ("partitions", "a.name", [HTML]),
        (f"account?id={name}&state=dead", "h1, td a", [HTML, HTML]),
        (f"job?account={name}&id={name}", "h1, pre", [HTML, HTML, as_json]),
    ]:
        browser.open(server, view)
        wait_until(lambda selector=selector, texts=expected: browser.texts(selector) == texts)
        assert browser.driver.find_elements("css selector", "main :is(img, script, b)") == []
        assert browser.driver.title == "Levee"


def test_a_search_covers_a_channel_or_its_account_and_leads_to_the_history(browser, server, http):
    notes = [f"deploy {number}" for number in range(30)]
    sends = [{"channel_id": "acme/ops", "author_id": "u1", "content": each} for each in notes]
    http.call("POST", "/v1/messages/batch", {"messages": sends})
    marked, metadata = f"deploy {HTML}", {"id": 2**63 - 1}
    http.send(f"acme/{HTML}", marked, author_id=HTML, metadata=metadata)
    http.send("other/ops", "deploy elsewhere")

    def wait_for_matches(texts):
        wait_until(lambda: browser.texts(".message[data-key] .content") == texts)

    browser.open(server, "channels?id=acme%2Fops")
    browser.wait_for("deploy 29", ".content")
    browser.type("[name=q]", "DEPLOY -29\n")
    wait_for_matches(notes[28:3:-1])
    wait_until(lambda: browser.focused().get_attribute("name") == "q")
    browser.click("Older")
    wait_for_matches(notes[3::-1])
    assert "Older" not in browser.texts("a")

    browser.type("[name=in]", Keys.SPACE)
    browser.click("Search")
    wait_for_matches([marked, *notes[28:4:-1]])
    assert browser.texts(".message .name")[:2] == [HTML, f"acme/{HTML}"]
    assert browser.texts(".json") == [json.dumps(metadata)]

    browser.retype("[name=q]", f"{HTML} absent\n")
    browser.wait_for("No message matches", "main [role=status]")
    assert browser.driver.find_element("name", "q").get_attribute("value") == f"{HTML} absent"
    browser.driver.back()
    browser.wait_for(marked, ".content")
    assert browser.driver.find_elements("css selector", "main :is(img, script, b)") == []

    browser.click("Show in history")
    browser.wait_for(marked, ".landing")

    with browser.rewriting_searches("() => ({messages: [], indexing: true})"):
        browser.type("[name=q]", "deploy\n")
        browser.wait_for("still being indexed", "main [role=status]")
    wait_for_matches([marked])
    wait_until(lambda: browser.texts("main .callout") == [])

    refusal = "() => ({error: {code: 'failed_precondition', message: 'give --search'}})"
    with browser.rewriting_searches(refusal):
        browser.click("Search")
        browser.wait_for("The search failed: give --search", "main .callout.bad")
    browser.click("Back to history")
    browser.wait_for("live, newest first")


def test_the_cluster_view_follows_a_migration(browser, server, http, tmp_path):
    http.send("c", "hello")
    shard = http.call("POST", "/v1/shards", {"pool": "video"})["id"]
    http.call("PATCH", f"/v1/shards/{shard}", {"draining": True})
    migrate(server, "start", "--to", f"rocksdb:{tmp_path / 'new'}", "--wait")

    browser.open(server, "cluster")
    browser.wait_for("copied", ".badge.current")
    assert "It waits for levee migrate verify." in browser.texts(".callout")
    assert "Progress" not in browser.texts("dt")
    assert "drained" in browser.texts(".badge")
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
    Jobs(admin).bury("acme", "doomed")

    browser.open(server, "account?id=acme&state=dead")
    browser.wait_for("This server needs a token")
    browser.type("#token", Keys.ESCAPE)
    wait_until(lambda: browser.texts("dialog") == [])
    browser.click("Sign in")
    browser.type("#token", "not-the-token\n")
    browser.wait_for("The server refused that token")
    assert "acme" not in browser.texts("main")[0]

    browser.type("#token", TOKENS["read"] + "\n")
    browser.click("Redrive")
    browser.wait_for("Redrive failed: the token lacks the scope 'admin'")

    browser.click("Change token")
    browser.type("#token", TOKENS["admin"] + "\n")
    browser.driver.refresh()
    browser.click("Redrive")
    browser.wait_for("The job doomed will run again")
    assert Jobs(admin).counts("acme") == {"ready": 1}

    browser.click("Sign out")
    assert "acme" not in browser.texts("main")[0]
    browser.driver.refresh()
    browser.wait_for("This server needs a token")


def test_a_token_for_one_account_gets_the_views_of_that_account(
    browser, start_server, data, tmp_path
):
    server = start_server("--data", data, *ANY_PORTS, *signing_flags(tmp_path), env=WITH_TOKENS)
    for account in ["acme", "other"]:
        Jobs(server.http(headers=bearer("admin"))).bury(account, "doomed")

    browser.open(server)
    browser.wait_for("This server needs a token")
    token = sign({"scope": "read", "account": "acme", "exp": int(time.time()) + 3600})
    browser.type("#token", token + "\n")
    browser.wait_for("The backlog is unknown", ".callout.plain")

    browser.click("Dead jobs")
    browser.wait_for("Inspect")
    assert browser.texts("a.name") == ["acme"]
    browser.click("Inspect")
    browser.click("doomed")
    browser.wait_for("it broke", "pre")


def test_a_server_that_has_gone_is_reported(browser, server):
    browser.open(server)
    browser.wait_for("This node is idle")
    server.stop()
    browser.wait_for("the server doesn't answer", "#problem")


def test_every_view_says_that_a_hung_server_leaves_it_stale_and_then_recovers(
    browser, server, http
):
    views = fill_every_view(http)
    browser.open(server)
    browser.hurry()

    for view, text in views.items():
        browser.open(server, view)
        browser.wait_for(text, "main:not(.stale)")
        server.process.send_signal(signal.SIGSTOP)
        try:
            browser.wait_for("is not up to date", "#problem")
        finally:
            server.process.send_signal(signal.SIGCONT)
        wait_until(lambda: browser.texts("#problem") == [])


def test_every_view_fits_a_phone_and_its_text_has_enough_contrast(browser, server, http):
    for view, text in fill_every_view(http).items():
        browser.open(server, view)
        browser.wait_for(text, "main")

        for width, scheme in [(360, "light"), (1400, "dark")]:
            with browser.emulating(width, scheme):
                wait_until(lambda: browser.driver.execute_script(CUT_OFF) == [])
                colours = browser.driver.execute_script(TEXT_COLOURS)
            assert len(colours) > 10
            faint = [each for each in colours if contrast(*each[1:]) < 4.5]
            assert faint == [], (view, scheme)


def test_measure_reads_the_partitions_again(browser, server, http):
    browser.open(server, "partitions")
    browser.wait_for("There are no messages")

    http.send("late", "hello")
    browser.click("Measure")
    browser.wait_for("late", "td")


def test_a_backlog_that_is_not_draining_comes_first_even_without_traffic(browser, server, http):
    Jobs(http).enqueue(*[{"account": "acme"}] * 1000)
    server.restart()

    browser.open(server)
    browser.wait_for("The backlog of acme is not draining: 1,000 jobs are ready", "main .callout")
    assert len(browser.texts("main .callout")) == 1

    Jobs(server.http()).lease(max_jobs=10, lease_ms=600_000)
    browser.wait_for("990 jobs are ready, in 1 account", "main .callout")


def test_accounts_are_searched_filtered_and_sorted(browser, server, http):
    Jobs(http).bury("shop-0700", "doomed")
    Jobs(http).enqueue(*[{"account": f"shop-{number:04}"} for number in range(1000)])
    Jobs(http).enqueue(*[{"account": "shop-0555"}] * 2, {"account": "shop-0955"})
    http.call("PATCH", "/v1/accounts/shop-0990", {"paused": True})

    def wait_for_accounts(*numbers):
        names = [f"shop-{number:04}" for number in numbers]
        wait_until(lambda: browser.texts("[data-key=Accounts] a.name") == names)

    browser.open(server, "accounts")
    browser.click("Paused")
    wait_for_accounts(990)
    browser.click("With dead jobs")
    wait_for_accounts(700)

    browser.click("All")
    wait_for_accounts(*range(50))
    browser.type("input[type=search]", "P-095\n")
    wait_for_accounts(*range(950, 960))
    browser.click("By backlog")
    wait_for_accounts(955, 950, 951, 952, 953, 954, 956, 957, 958, 959)


@needs_cql
def test_a_ring_is_shown_whole_and_a_member_that_is_down_is_named(browser, start_node):
    asked, busy, doomed = [start_node(number, "--node-id", number) for number in range(3)]
    hot = channel_owned_by(busy)

    def is_hot(shown):
        busy.http().send(hot, "hello")
        return hot in shown()

    browser.open(asked)
    wait_until(lambda: is_hot(lambda: browser.texts("td")))
    browser.wait_for("3 of 3 nodes")
    assert hot not in asked.cli("top", "--node").stdout

    doomed.kill()
    browser.wait_for("The traffic of node 2 is missing")
    wait_until(lambda: is_hot(lambda: browser.texts("td")))
    wait_until(lambda: is_hot(lambda: asked.cli("top").stdout))
    assert re.search(r"^2 of 3 nodes.*^missing node 2: ", asked.cli("top").stdout, re.S | re.M)

    # A read that is forwarded counts once. The samples outlast any stall, unlike the window.
    for _ in range(5):
        asked.http().page(hot)

    def reads_seen(server, **query):
        samples = server.http().call("GET", "/v1/activity", samples=300, **query)["samples"]
        return any(sample["messages"]["reads"] for sample in samples)

    wait_until(lambda: reads_seen(busy, ring="true"))
    assert not reads_seen(busy)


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
