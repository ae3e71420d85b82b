"""examples/chat, started as a user starts it, with two people in two Chromium windows."""

import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
from access_support import signed
from browser import Browser
from client_support import build_typescript
from harness import BINARY, ROOT, TIMEOUT_SECONDS, Http, channel_path, environment, wait_until
from selenium.common.exceptions import (
    ElementClickInterceptedException,
    ElementNotInteractableException,
    StaleElementReferenceException,
)
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

NEVER_SOON = "0 0 29 2 *"
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b> &amp; javascript:alert(1)'


class Example:
    def __init__(self, process, data):
        self.url = process.stdout.readline().split()[-1]
        self.key = (data / "key").read_text()
        self.levee_url = self.post("sign-in", user="ann")[1]["url"]

    def post(self, name, headers=None, **fields):
        back_end = Http(self.url.removeprefix("http://"), headers)
        return back_end.request("POST", f"/api/{name}", fields)

    def levee(self):
        return Http(self.levee_url.removeprefix("http://"), signed("admin", self.key))

    def unread(self, user):
        sidebar = self.levee().call("GET", f"/v1/users/{user}/channels")["channels"]
        return {each["id"]: each["unread"] for each in sidebar}


@contextmanager
def run_example(data):
    build_typescript()
    command = [sys.executable, "-m", "examples.chat", "--levee", BINARY, "--data", data]
    command += ["--port", "0", "--levee-port", "0", "--digest", NEVER_SOON]
    variables = environment(PYTHONPATH=str(ROOT / "clients/python/src"))

    process = subprocess.Popen(command, cwd=ROOT, env=variables, stdout=subprocess.PIPE, text=True)
    try:
        yield Example(process, data)
    finally:
        process.send_signal(signal.SIGTERM)
        assert process.wait(TIMEOUT_SECONDS) == 0


class Window(Browser):
    def sign_in(self, user):
        self.wait_for("Choose who you are")
        self.type("#handle", user + Keys.ENTER)
        self.wait_for("#general", "#title")

    def go_to(self, title):
        self.press(f"//nav//a[text()='{title}']")
        self.wait_for(title, "#title")

    def say(self, text, pane="#channel"):
        self.type(f"{pane} textarea", text + Keys.ENTER)
        self.wait_for(text, f"{pane} .text")

    def search(self, query):
        self.retype("#search input", query + Keys.ENTER)

    def act_on(self, text, label):
        """Clicks a message, which shows its actions, and then one of its buttons or links."""
        message = f"//main//article[p[contains(., '{text}')]]"
        self.press(message, f"{message}//*[self::a or self::button][.='{label}']")

    def press(self, *paths):
        """Starts over if the page is drawn again meanwhile."""

        def pressed():
            for path in paths:
                found = self.driver.find_elements(By.XPATH, path)
                try:
                    found[0].click()
                except (
                    IndexError,
                    ElementClickInterceptedException,
                    ElementNotInteractableException,
                    StaleElementReferenceException,
                ):
                    return False
            return True

        wait_until(pressed)

    def wait_for_all(self, selector, texts):
        wait_until(lambda: self.texts(selector) == texts)

    def wait_for_count(self, title, count):
        shown = f"{title}\n{count}" if count else title
        wait_until(lambda: shown in self.texts("#channels a"))

    def sees_typing(self, typist, pane, text):
        """The notice lasts a few seconds, so the typist goes on until it has been seen."""

        def seen():
            typist.type(f"{pane} textarea", "x" + Keys.BACKSPACE)
            return self.texts(f"{pane} .typing") == [text]

        wait_until(seen)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    with run_example(tmp_path_factory.mktemp("chat")) as running:
        yield running


@pytest.fixture(scope="module")
def windows(example):
    with ExitStack() as stack:
        started = []
        for user in ["ann", "bob"]:
            window = Window()
            stack.callback(window.driver.quit)
            window.driver.get(example.url)
            window.sign_in(user)
            started.append(window)
        yield started


@pytest.fixture
def people(windows):
    for window in windows:
        window.go_to("#general")
    yield windows
    for window in windows:
        assert window.script_errors() == []


def test_messages_typing_and_unread_counts_are_live(example, people):
    ann, bob = people
    bob.go_to("#random")
    wait_until(lambda: example.unread("bob")["demo/random"] == 0)
    bob.go_to("#general")

    bob.sees_typing(ann, "#channel", "ann is typing…")
    ann.say("Good morning")
    bob.wait_for("Good morning", "#timeline")
    bob.wait_for_all("#channel .typing", [""])

    ann.go_to("#random")
    for count, text in enumerate(["A first aside", "A second aside"], 1):
        ann.say(text)
        bob.wait_for_count("#random", count)

    ann.act_on("A second aside", "Delete")
    ann.question().accept()
    bob.wait_for_count("#random", 1)

    bob.go_to("#random")
    bob.wait_for_count("#random", 0)
    assert bob.texts(".rule.new ~ article .text") == ["A first aside"]


def test_a_thread_with_reactions_and_a_pin(people):
    ann, bob = people
    ann.say("Which day suits?")

    bob.act_on("Which day suits?", "Reply")
    bob.wait_for("Which day suits?", "#panel")
    bob.say("Tuesday", "#panel")
    ann.act_on("Which day suits?", "1 reply")
    ann.wait_for_all("#panel .text", ["Which day suits?", "Tuesday"])
    assert "Tuesday" not in ann.texts("#timeline .text")

    bob.sees_typing(ann, "#panel", "ann is typing…")
    ann.say("Tuesday it is", "#panel")
    bob.wait_for_all("#panel .text", ["Which day suits?", "Tuesday", "Tuesday it is"])

    bob.act_on("Which day suits?", "👍")
    ann.wait_for_all("#panel .reaction[aria-pressed=false]", ["👍 1"])
    ann.act_on("Which day suits?", "👍 1")
    bob.wait_for_all("#panel .reaction[aria-pressed=true]", ["👍 2"])
    bob.act_on("Which day suits?", "👍 2")
    ann.wait_for_all("#panel .reaction[aria-pressed=true]", ["👍 1"])

    ann.driver.refresh()
    ann.wait_for_all("#panel .reaction[aria-pressed=true]", ["👍 1"])

    bob.click("📌 1")
    ann.act_on("Which day suits?", "Pin")
    bob.wait_for("📌 2", "#pins")
    bob.wait_for("Pinned", "#panel-title")
    assert bob.texts("#panel .text")[1:] == ["Which day suits?"]
    bob.act_on("Which day suits?", "Unpin")
    ann.wait_for("📌 1", "#pins")


def test_a_messages_job_notifies_and_text_stays_text(people):
    ann, bob = people
    ann.go_to("#releases")
    ann.say(f"@bob {MARKUP}")

    bob.go_to("Inbox")
    bob.wait_for(f"ann mentioned you in #releases: “@bob {MARKUP}”", "#timeline .text")
    assert bob.texts(".text img, .text b") == []

    bob.act_on("ann mentioned you", "Open")
    bob.wait_for_all("#panel .text", [f"@bob {MARKUP}"])
    assert bob.texts(".text img, .text b, .text a") == []

    # The toast lasts a few seconds, so the page notes it.
    ann.driver.execute_script("""window.toasts = [];
        const box = document.querySelector("#toasts");
        new MutationObserver(() => toasts.push(box.textContent)).observe(box, {childList: true})""")
    bob.say(MARKUP, "#panel")
    toast = f"bob replied to you in #releases: “{MARKUP}”"
    wait_until(lambda: toast in ann.driver.execute_script("return toasts"))
    ann.wait_for("Inbox\n", "#channels a:has(.urgent)")


def test_a_newcomer_is_welcomed_and_gets_a_digest_on_schedule(example, people):
    ann, newcomer = people
    newcomer.click("Sign out")
    newcomer.sign_in("dee")
    newcomer.wait_for("Welcome, @dee!", "#timeline")
    wait_until(lambda: example.unread("dee")["demo/general"] == 0)

    ann.go_to("#releases")
    ann.say("Shipped")
    ann.say("And it works")
    newcomer.go_to("Inbox")

    levee = example.levee()
    path = "/v1/accounts/demo/schedules/digest"
    schedule = levee.call("GET", path)
    assert schedule["cron"] == NEVER_SOON
    levee.call("PUT", path, {"cron": "* * * * * *", "job": schedule["job"]})
    digest = "Your digest\n#releases: 2 unread, last from ann: “And it works”"
    newcomer.wait_for(digest, "#timeline .text")

    # A later digest has nothing new to say.
    covered = levee.call("GET", path)["last_job_id"]
    later = wait_until(lambda: {levee.call("GET", path)["last_job_id"]} - {covered}).pop()
    job = f"/v1/accounts/demo/jobs/{later}-dee"
    wait_until(lambda: levee.request("GET", job)[1].get("state") == "completed")
    levee.call("PUT", path, {"cron": NEVER_SOON, "job": schedule["job"]})
    assert [each["content"] for each in levee.history("demo/@dee")].count(digest) == 1

    newcomer.click("Sign out")
    newcomer.sign_in("bob")


def test_a_long_channel_on_a_narrow_screen(example, people):
    ann, _ = people
    lines = [f"line {number} {'w' * 80}" for number in range(60)]
    sends = [{"channel_id": "demo/random", "author_id": "cat", "content": each} for each in lines]
    example.levee().call("POST", "/v1/messages/batch", {"messages": sends})

    with ann.emulating(360, "dark"):
        assert ann.texts("#sidebar") == []
        ann.click("☰")
        ann.go_to("#random")
        assert ann.texts("#sidebar") == []
        assert lines[0] not in ann.texts(".text")

        ann.focus("Show older messages")
        ann.press_enter()
        wait_until(lambda: ann.texts(".text")[-60:] == lines)
        too_wide = """return [...document.querySelectorAll("html, .scroller")]
            .some((box) => box.scrollWidth > box.clientWidth)"""
        assert not ann.driver.execute_script(too_wide)


def test_a_search_pages_through_the_users_channels_and_opens_a_match(example, people):
    ann, _ = people
    levee = example.levee()
    root = levee.send("demo/releases", "Which animal?")["id"]
    levee.send("demo/releases", f"quokka {MARKUP}", reply_to=root)
    notes = [f"quokka {number}" for number in range(20)]
    sends = [{"channel_id": "demo/random", "author_id": "cat", "content": each} for each in notes]
    levee.call("POST", "/v1/messages/batch", {"messages": sends})
    levee.send("demo/@bob", "quokka, for bob alone")

    # The page doesn't ask again for a message that was sent just before its search.
    def is_indexed():
        found = levee.call("GET", "/v1/search", q="quokka", account="demo", limit=100)
        return len(found["messages"]) == len(notes) + 2

    wait_until(is_indexed)

    ann.type("#channel textarea", Keys.CONTROL + "k")
    wait_until(lambda: ann.focused().get_attribute("aria-label") == "Search your channels")
    ann.search("wombat")
    ann.wait_for("No message matches", "#search-status")
    ann.search("Quok*")
    ann.wait_for_all("#matches .text", notes[::-1])

    ann.click("Older matches")
    ann.wait_for_all("#matches .text", [f"quokka {MARKUP}"])
    assert ann.texts("#matches .text *") == []
    assert ann.texts("#search footer button") == ["Newest matches"]

    ann.press("//*[@id='matches']/a")
    ann.wait_for("#releases", "#title")
    ann.wait_for_all("#panel .text", ["Which animal?", f"quokka {MARKUP}"])
    wait_until(lambda: f"quokka {MARKUP}" in ann.texts("#panel article:focus .text"))
    assert ann.texts("#search") == []


def test_a_search_says_what_it_lacks_and_ignores_a_late_reply(people):
    ann, _ = people
    lunch = ["Lunch at noon? I'm thinking pizza."]
    ann.click("Search")

    with ann.rewriting_searches("() => ({messages: [], indexing: true})"):
        ann.search("pizza")
        ann.wait_for("still being indexed", "#search-status")
    ann.wait_for_all("#matches .text", lunch)
    ann.wait_for_all("#search-status", ["Newest first."])

    refusal = "() => ({error: {code: 'failed_precondition', message: 'give --search'}})"
    with ann.rewriting_searches(refusal):
        ann.search("pizza")
        ann.wait_for("The search failed: give --search", "#search-status")

    held = """(reply, url) => url.includes("plant")
        ? new Promise((resolve) => (window.release = () => resolve(reply))) : reply"""
    with ann.rewriting_searches(held):
        ann.search("plant")
        wait_until(lambda: ann.driver.execute_script("return 'release' in window"))
        ann.search("pizza")
        ann.wait_for_all("#matches .text", lunch)

        # A round trip takes longer than the page would need to draw the late reply.
        ann.driver.execute_script("release(); return fetch('/icon.svg').then(() => {})")
        assert ann.texts("#matches .text") == lunch

    ann.press("//*[@id='close-search']")
    wait_until(lambda: ann.focused().text == "Search")


def test_the_back_end_checks_its_requests_and_a_send_is_safe_to_repeat(example):
    token = example.post("sign-in", user="cat")[1]["token"]
    send = {"token": token, "channel": "demo/random", "content": "Once", "nonce": "1"}
    status, first = example.post("send", **send)
    assert (status, first["author_id"]) == (200, "cat")
    assert example.post("send", **send)[1]["id"] == first["id"]

    assert example.post("send", **send | {"token": "wrong"})[0] == 401
    assert example.post("send", **send | {"channel": "demo/@ann"})[0] == 403
    assert example.post("pin", token=token, channel="demo/@ann", id="1", pinned=True)[0] == 403
    assert example.post("send", {"Origin": "http://other.example"}, **send)[0] == 403
    assert example.post("send", token=token)[0] == 400
    for user in ["bot", "", "../ann", "a" * 21, 7]:
        assert example.post("sign-in", user=user)[0] == 400

    as_cat = Http(example.levee_url.removeprefix("http://"), {"authorization": f"Bearer {token}"})
    assert as_cat.request("GET", channel_path("demo/random"))[0] == 200
    assert as_cat.request("GET", channel_path("demo/@ann"))[0] == 403


def test_the_chat_is_kept_between_runs(data):
    histories = []
    for _ in range(2):
        with run_example(data) as example:
            histories.append(example.levee().history("demo/releases"))
    assert histories[0] == histories[1] != []
