"""Data for every view of the console, and measurements of a page."""

from harness import channel_path
from job_client import Jobs

TRACEBACK = "\n".join(
    [
        "Traceback (most recent call last):",
        *(f'  File "/srv/app/billing/step_{n}.py", line {n * 17}, in charge' for n in range(24)),
        "TimeoutError: the gateway didn't answer",
    ]
)

# The boxes whose content is wider than they are.
CUT_OFF = """return [...document.querySelectorAll("html, .panel, .scroller, pre")]
    .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.innerText)"""

# Each piece of text, with its colour and what is behind it. A canvas blends the backgrounds.
TEXT_COLOURS = """
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const paint = (colour) => {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        return [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    };
    const behind = (box) => {
        box.parentElement ? behind(box.parentElement) : paint("white");
        return paint(getComputedStyle(box).backgroundColor);
    };
    const hasText = (box) => [...box.childNodes].some((node) => node.data?.trim());

    return [...document.querySelectorAll("body *:not([aria-disabled=true])")]
        .filter((box) => box.checkVisibility() && hasText(box))
        .map((box) => [box.innerText, behind(box), paint(getComputedStyle(box).color)]);
"""


def luminance(colour):
    """As WCAG 2 defines it."""
    parts = [value / 255 for value in colour]
    red, green, blue = [
        part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts
    ]
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(one, other):
    darker, lighter = sorted([luminance(one), luminance(other)])
    return (lighter + 0.05) / (darker + 0.05)


def fill_every_view(http):
    """Gives each view's address, with a text that it shows once loaded, unlike the view before."""
    first = http.send("general", "hello", mentions=["ann"], metadata={"client": "web"})["id"]
    http.call("PUT", channel_path("general", f"messages/{first}/reactions/wave/ann"))

    payload = {"invoice": 1042, "note": "a long word " + "x" * 200}
    Jobs(http).bury("acme", "invoice-1042", error=TRACEBACK, payload=payload, function="charge")
    Jobs(http).enqueue(*[{"account": "an-account-with-quite-a-long-name-" * 2}] * 1000)
    http.call("PATCH", "/v1/accounts/acme", {"paused": True})
    yearly = {"cron": "0 3 1 1 *", "job": {"function": "report"}}
    http.call("PUT", "/v1/accounts/acme/schedules/yearly", yearly)

    return {
        "overview": "is not draining",
        "channels?id=general&around=2020-01-01T00:00:00Z": "Jumped to",
        "channels?id=general&q=hello": "Show in history",
        "partitions": "Measured at",
        "accounts": "acme",
        "account?id=acme&state=dead": "1 dead",
        "job?account=acme&id=invoice-1042": "TimeoutError",
        "schedules?account=acme": "yearly",
        "functions": "charge",
        "function?id=charge": "In force",
        "dead": "Inspect",
        "cluster": "No migration is under way",
    }
