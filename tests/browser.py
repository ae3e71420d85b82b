"""Real Chromium, driven as a user would drive it."""

import os
import shutil
from contextlib import contextmanager

from harness import wait_until
from selenium import webdriver
from selenium.common.exceptions import (
    ElementClickInterceptedException,
    StaleElementReferenceException,
)
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.expected_conditions import alert_is_present

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--lang=en-US",
    "--window-size=1400,1000",
]


def program(name):
    found = shutil.which(name)
    assert found, f"the console's tests need {name} on PATH"
    return found


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))

    def open(self, server, view=""):
        self.driver.get(f"http://{server.http_address}/#{view}")

    def texts(self, selector):
        """Of the elements that can be seen, at one moment."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((each) => each.checkVisibility()).map((each) => each.innerText)"""
        return self.driver.execute_script(script, selector)

    def wait_for(self, text, selector="body"):
        wait_until(lambda: any(text in shown for shown in self.texts(selector)))

    def click(self, label):
        """The first link or button with that text, once there is one that is enabled."""
        self.use(label, WebElement.click)

    def use(self, label, action):
        def used():
            enabled = "[not(@aria-disabled='true')]"
            path = f"//*[self::a or self::button][normalize-space()='{label}']{enabled}"
            try:
                for found in self.driver.find_elements(By.XPATH, path):
                    action(found)
                    return True
            except (StaleElementReferenceException, ElementClickInterceptedException):
                pass
            return False

        wait_until(used)

    def focus(self, label):
        self.use(label, lambda found: self.driver.execute_script("arguments[0].focus()", found))

    def focused(self):
        return self.driver.switch_to.active_element

    def press_enter(self, *, is_held=False):
        """A key that is held sends such presses one after another."""
        key = {"key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13, "autoRepeat": is_held}
        self.driver.execute_cdp_cmd("Input.dispatchKeyEvent", {"type": "keyDown", **key})

    def question(self):
        """The page's confirmation dialog, once it is open."""
        return wait_until(lambda: alert_is_present()(self.driver))

    def hurry(self):
        """Until the page is loaded again, its timers run ten times as fast."""
        self.driver.execute_script("""const set = setTimeout;
            window.setTimeout = (callback, ms) => set(callback, ms / 10)""")

    @contextmanager
    def rewriting_searches(self, function):
        """Passes the page's searches through `async (reply, url) => reply`, given as JavaScript."""
        self.driver.execute_script(f"""const rewrite = {function};
            window.realFetch = fetch;
            window.fetch = async (url, options) => {{
                const response = await realFetch(url, options);
                if (!url.includes("v1/search?")) return response;
                const reply = await rewrite(await response.json(), url);
                return Response.json(reply, {{status: reply.error ? 409 : 200}});
            }}""")
        try:
            yield
        finally:
            self.driver.execute_script("window.fetch = realFetch")

    @contextmanager
    def emulating(self, width, scheme):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
            self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})

    def type(self, selector, keys):
        self.driver.find_element(By.CSS_SELECTOR, selector).send_keys(keys)

    def retype(self, selector, keys):
        self.driver.find_element(By.CSS_SELECTOR, selector).clear()
        self.type(selector, keys)

    def script_errors(self):
        """Since the last call. A request that the server refused is none."""
        return [entry for entry in self.driver.get_log("browser") if entry["source"] != "network"]
