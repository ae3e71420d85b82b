"""What the console shows of jobs, and what its buttons do to them."""

from console_support import TRACEBACK
from harness import channel_path, wait_until

# Changes reach the server, and their replies wait until `replies` passes them on or loses them.
HOLD_REPLIES = """
    const send = fetch;
    window.replies = [];
    window.fetch = async (path, request) => {
        const response = await send(path, request);
        return request.method
            ? new Promise((pass, lose) => replies.push({ pass: () => pass(response), lose }))
            : response;
    };
"""


def names(stem, count):
    return [f"{stem}-{number:03}" for number in range(count)]


def details(browser):
    script = """return [...document.querySelectorAll("dt")]
        .map((term) => [term.innerText, term.nextSibling.innerText])"""
    return dict(browser.driver.execute_script(script))


def submit(browser, label, **fields):
    browser.focus(label)
    for name, value in fields.items():
        browser.driver.find_element("name", name).clear()
        browser.type(f"[name={name}]", str(value))
    browser.click(label)


def test_redrive_all_runs_the_jobs_that_it_asked_about(browser, server, jobs):
    jobs.bury("acme", *names("early", 25))
    browser.open(server, "dead")
    browser.click("Inspect")
    browser.wait_for("25 dead")

    browser.click("Redrive all")
    question = browser.question()
    assert question.text == "Run 25 dead jobs of acme again?"
    jobs.bury("acme", *names("late", 300))
    question.accept()

    browser.wait_for("25 jobs of acme will run again")
    assert jobs.counts("acme") == {"ready": 25, "dead": 300}
    assert {job["id"] for job in jobs.lease(max_jobs=100)} == set(names("early", 25))


def test_an_action_is_pending_until_its_reply_and_a_lost_reply_is_not_a_failure(
    browser, server, jobs
):
    jobs.bury("acme", "first", "second", "third")
    browser.open(server, "account?id=acme&state=dead")
    browser.driver.execute_script(HOLD_REPLIES)
    browser.hurry()

    browser.click("Redrive")
    browser.wait_for("Redrive: waiting for the server", "#outcome")
    browser.wait_for("2 dead")
    assert browser.texts("button.action:not([aria-disabled=true])") == []
    browser.driver.find_element("css selector", "td button").click()

    wait_until(lambda: browser.driver.execute_script("return replies.length"))
    browser.driver.execute_script("replies.pop().lose()")
    browser.wait_for("Redrive may or may not have happened", "#outcome")
    browser.focus("Redrive")
    assert jobs.counts("acme") == {"ready": 1, "dead": 2}


def test_a_held_enter_key_acts_once(browser, server, jobs):
    jobs.bury("acme", "first", "second", "third")
    browser.open(server, "account?id=acme&state=dead")

    browser.focus("Redrive")
    browser.press_enter()
    browser.wait_for("2 dead")
    assert browser.focused().tag_name not in ["button", "body"]

    browser.focus("Pause")
    browser.press_enter()
    browser.focus("Resume")
    browser.press_enter(is_held=True)
    assert not any("Resume" in text for text in browser.texts("#outcome"))
    assert (jobs.lease(), jobs.counts("acme")) == ([], {"ready": 1, "dead": 2})

    browser.press_enter()
    browser.wait_for("Resumed acme")
    assert len(jobs.lease()) == 1


def test_dead_jobs_refresh_and_an_emptied_page_does_not_deny_the_others(browser, server, jobs):
    jobs.bury("acme", *names("early", 25))
    browser.open(server, "account?id=acme&state=dead")
    browser.hurry()
    browser.wait_for("25 dead")

    jobs.bury("acme", "late")
    browser.click("Next")
    wait_until(lambda: browser.texts("td a") == ["late"])
    browser.click("Remove")
    browser.question().accept()

    browser.wait_for("Nothing is left on this page")
    browser.click("First")
    wait_until(lambda: len(browser.texts("td a")) == 25)


def test_a_mistyped_account_is_not_shown_as_real(browser, server, http):
    browser.open(server, "account?id=acmee")
    browser.wait_for("There is no account acmee")
    assert browser.texts("main button") == []
    assert http.call("GET", "/v1/accounts")["accounts"] == []


def test_a_job_has_a_view_of_its_own(browser, server, http, jobs):
    jobs.bury("acme", "doomed", error=TRACEBACK)
    browser.open(server, "account?id=acme&state=dead")
    browser.click("doomed")

    wait_until(lambda: browser.texts("pre") == [TRACEBACK])
    box = browser.driver.find_element("css selector", "pre")
    assert box.size["width"] > 1000
    assert box.get_property("scrollHeight") == box.get_property("clientHeight")
    due = jobs.get("doomed", "acme")["run_at"][:19].replace("T", " ")
    assert details(browser)["Due"] == due

    browser.click("Pause function")
    browser.wait_for("The function f is paused for this account")
    browser.click("Redrive")
    browser.wait_for("ready", ".badge")
    assert jobs.lease() == []

    browser.click("Cancel")
    browser.question().accept()
    browser.wait_for("cancelled", ".badge")
    assert jobs.counts("acme") == {}


def test_stored_json_is_shown_as_it_was_written(browser, server, http):
    stored = (
        r'{"price": 10.50, "2": 0.12345678901234567890123, "1": 1E3, "1": "\u00e9\"},\\",'
        r' "payload": [{"metadata": null}]}'
    )
    for job_id, payload in [("object", stored), ("number", "1.0"), ("text", '"a,}"')]:
        job = f'{{"function": "f", "id": "{job_id}", "payload": {payload}}}'
        http.call("POST", "/v1/jobs", f'{{"jobs": [{job}]}}'.encode())
    message = f'{{"author_id": "u1", "content": "\\"metadata\\": 1", "metadata": {stored}}}'
    http.call("POST", channel_path("c"), message.encode())

    for view, selector, expected in [
        ("account?id=default", ".excerpt", ["1.0", stored, '"a,}"']),
        ("job?id=object", "pre", [stored]),
        ("channels?id=c", ".content, .json", ['"metadata": 1', stored]),
    ]:
        browser.open(server, view)
        wait_until(lambda selector=selector, texts=expected: browser.texts(selector) == texts)


def test_a_function_is_listed_paused_and_limited_over_all_accounts(browser, server, http, jobs):
    jobs.enqueue(*[{"account": account, "function": "resize"} for account in "abc"])
    browser.open(server, "functions")
    wait_until(lambda: browser.texts("td[data-title=Ready]") == ["3"])
    assert browser.texts("td[data-title='Oldest ready']")[0].endswith("s")

    browser.click("Pause")
    browser.question().accept()
    browser.wait_for("paused", ".badge")
    assert jobs.lease() == []
    browser.click("Resume")
    browser.wait_for("Resumed resize")

    browser.click("resize")
    submit(browser, "Set concurrency", concurrency=2)
    submit(browser, "Set rate limit", limit=50, period_ms=60_000)
    browser.wait_for("2 at once, 50 in 60 s")
    assert len(jobs.lease(max_jobs=3)) == 2

    submit(browser, "Set concurrency", concurrency="")
    browser.wait_for("Removed the concurrency")
    assert "concurrency" not in http.call("GET", "/v1/functions/resize")


def test_a_schedule_is_paused_with_its_payload_unchanged_and_deleted(browser, server, http):
    path = "/v1/accounts/acme/schedules/yearly"
    payload = '{"b": 10.50, "1": 9007199254740993}'
    body = f"""{{"cron": "0 3 29 2 *", "timezone": "Europe/Paris", "overlap": "allow",
        "job": {{"function": "f", "payload": {payload}}}}}"""
    before = http.call("PUT", path, body.encode())

    browser.open(server, "account?id=acme")
    browser.click("Schedules")
    browser.wait_for(before["next_runs"][4][:19].replace("T", " "), "td")

    browser.click("Pause")
    browser.wait_for("none while it is paused")
    assert http.call("GET", path) == before | {"paused": True}
    assert payload in http.fetch("GET", path).text

    browser.click("Delete")
    browser.question().accept()
    browser.wait_for("This account has no schedule")


def test_blocked_jobs_count_against_a_backlog_limit_and_are_cancelled_in_bulk(
    browser, server, jobs
):
    jobs.enqueue({"id": "first"}, *[{"id": each, "after": ["first"]} for each in "ab"])
    browser.open(server, "job?id=a")
    browser.wait_for("1 of 1 yet to complete")
    assert browser.texts("[data-key='Waits for'] a") == ["first"]

    browser.open(server, "account?id=default&state=blocked")
    submit(browser, "Set limit", max_backlog=3)
    browser.wait_for("Its backlog is full")

    browser.click("Cancel all")
    question = browser.question()
    assert "Cancel 2 blocked jobs" in question.text
    jobs.http.call("PATCH", "/v1/accounts/default", {"max_backlog": None})
    jobs.enqueue({"id": "0-late", "after": ["first"]})
    question.accept()
    browser.wait_for("Cancelled 2 jobs")
    assert jobs.counts() == {"ready": 1, "blocked": 1}
    assert jobs.get("0-late")["state"] == "blocked"


def test_a_waiting_job_is_changed_and_followed_to_its_result(browser, server, jobs):
    limits = {"timeout_ms": 3_600_000, "expires_at": "2100-01-01T00:00:00Z"}
    jobs.enqueue({"id": "later", "delay_ms": 3_600_000, **limits})
    browser.open(server, "job?id=later")
    browser.hurry()

    submit(browser, "Set priority", priority=7)
    wait_until(lambda: details(browser)["Priority"] == "7")
    assert details(browser)["Timeout"] == "60 min for each attempt"
    assert details(browser)["Must start by"] == "2100-01-01 00:00:00"

    browser.click("Run now")
    [leased] = wait_until(lambda: jobs.lease(lease_ms=600_000))
    jobs.report("extend", leased, lease_ms=600_000, progress={"done": 1.0})
    browser.wait_for('{"done": 1.0}', "[data-key=Progress]")
    jobs.report("complete", leased, result=[1.0])
    browser.wait_for("[1.0]", "[data-key=Result]")


def test_a_debounced_job_leads_to_the_one_that_runs_in_its_place(browser, server, jobs):
    debounce = {"key": "k", "period_ms": 3_600_000}
    jobs.enqueue({"id": "first", "debounce": debounce})
    jobs.enqueue({"id": "second", "debounce": debounce})

    browser.open(server, "job?id=second")
    wait_until(lambda: details(browser).get("Debounced into") == "first")
