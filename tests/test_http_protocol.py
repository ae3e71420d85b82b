"""HTTP itself: a body's framing and coding, the forms of a target, Date and CORS."""

import gzip
import json
import time
from email.utils import format_datetime, parsedate_to_datetime

import pytest
from access_support import WITH_TOKENS, bearer
from harness import ANY_PORTS, channel_path, levee, wait_until

BODY = json.dumps({"author_id": "u1", "content": "hi"})
SEND = f"POST {channel_path('c')} HTTP/1.1\r\n"
WHOLE_SEND = f"{SEND}Content-Length: {len(BODY)}\r\n\r\n{BODY}"
APP = "https://app.example"
PREFLIGHT = {
    "Access-Control-Request-Method": "PATCH",
    "Access-Control-Request-Headers": "authorization,last-event-id",
}


def chunked(text):
    return f"{len(text):x}\r\n{text}\r\n0\r\n\r\n"


def test_a_body_whose_end_is_in_doubt_is_refused_and_never_run(server, http):
    probe = "GET /healthz HTTP/1.1\r\n"
    for head, body, status in [
        (probe + "Transfer-Encoding: gzip", WHOLE_SEND, 400),
        (probe + "Transfer-Encoding: identity", WHOLE_SEND, 400),
        (probe + "Transfer-Encoding:", WHOLE_SEND, 400),
        (probe + "Transfer-Encoding: chunked, gzip", WHOLE_SEND, 400),
        (probe + "Transfer-Encoding: gzip\r\nContent-Length: 0", WHOLE_SEND, 400),
        (probe + "Content-Length: 0\r\nContent-Length: 5", WHOLE_SEND, 400),
        (SEND + "Transfer-Encoding: chunked\r\nContent-Length: 3", chunked(BODY), 400),
        (SEND + "Transfer-Encoding: gzip, chunked", chunked(BODY), 501),
        (SEND + "Transfer-Encoding: gzip\r\nTransfer-Encoding: chunked", chunked(BODY), 501),
        (SEND.replace("1.1", "1.0") + "Transfer-Encoding: chunked", chunked(BODY), 400),
        (probe + "Host: localhost\r\nHost: localhost", WHOLE_SEND, 400),
    ]:
        reply = server.exchange(f"{head}\r\n\r\n{body}".encode())
        assert reply.startswith(f"HTTP/1.1 {status} "), head
        assert (reply.count("HTTP/1.1 "), "Connection: close" in reply) == (1, True)
    assert http.history("c") == []

    head = SEND + "Transfer-Encoding: Chunked\r\nConnection: close\r\n\r\n"
    assert server.exchange((head + chunked(BODY)).encode()).startswith("HTTP/1.1 200 ")


def test_a_compressed_body_gets_415(server, http):
    compressed = server.http(headers={"Content-Encoding": "gzip"})
    response = compressed.fetch("POST", channel_path("c"), gzip.compress(BODY.encode()))
    assert (response.status, response.getheader("Accept-Encoding")) == (415, "identity")
    assert "Content-Encoding 'gzip'" in response.text
    assert compressed.history("c") == []

    plain = server.http(headers={"Content-Encoding": "identity"})
    assert plain.send("c", "hi")["content"] == "hi"


def test_an_absolute_target_is_served_and_its_host_is_checked(server, http):
    def get(target, host="localhost"):
        request = f"GET {target} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n"
        reply = server.exchange(request.encode())
        return int(reply.split()[1]), reply

    http.send("c", "first")
    http.send("c", "second")
    status, reply = get(f"http://{server.http_address}{channel_path('c')}?limit=1", "ignored")
    assert (status, "second" in reply, "first" in reply) == (200, True, False)

    assert get("HTTP://localhost")[0] == 200
    assert get("http://rebound.example/v1/channels")[0] == 403
    assert get("http://localhost:1@rebound.example/v1/channels")[0] == 400
    assert get("ftp://localhost/v1/channels")[0] == 400


def test_every_response_has_the_date(server, http):
    def date_of(path):
        earliest = int(time.time())
        text = http.fetch("GET", path).getheader("Date")
        date = parsedate_to_datetime(text)
        assert format_datetime(date, usegmt=True) == text
        assert earliest <= date.timestamp() <= time.time()
        return date

    first = date_of("/v1/nothing")
    wait_until(lambda: date_of(channel_path("c")) > first)
    assert "\r\nDate: " in server.exchange(b"not HTTP\r\n\r\n")


def cors_headers(response):
    return {name: text for name, text in response.getheaders() if name.startswith("Access-Control")}


def test_by_default_no_origin_is_allowed(server):
    page = server.http(headers={"Origin": APP} | PREFLIGHT)
    for method in ["OPTIONS", "GET"]:
        response = page.fetch(method, channel_path("c"))
        assert (response.status, cors_headers(response)) == (403, {})
        assert "--allow-origin" in response.text


def test_without_tokens_only_the_allowed_origins_get_in(start_server, data):
    origins = ["--allow-origin", "HTTPS://App.example:443/", "--allow-origin", "http://[::1]:5173"]
    server = start_server("--data", data, *ANY_PORTS, *origins)

    def send_from(origin, **headers):
        page = server.http(headers={"Origin": origin, "Sec-Fetch-Site": "cross-site"} | headers)
        response = page.fetch("POST", channel_path("c"), BODY)
        assert response.getheader("Vary") == "Origin"
        return response.status, response.getheader("Access-Control-Allow-Origin")

    for origin in [APP, "http://[::1]:5173"]:
        assert send_from(origin) == (200, origin)
    for origin in ["http://app.example", APP + ":444", APP + ".other.example", "null", ""]:
        assert send_from(origin) == (403, None)
    assert send_from(APP, Host="rebound.example") == (403, APP)


@pytest.mark.parametrize("allowed", [APP, "*"])
def test_a_preflight_needs_no_token_and_a_page_can_read_errors(start_server, data, allowed):
    server = start_server("--data", data, *ANY_PORTS, "--allow-origin", allowed, env=WITH_TOKENS)

    preflight = server.http(headers={"Origin": APP} | PREFLIGHT).fetch("OPTIONS", "/v1/channels/c")
    granted = cors_headers(preflight)
    assert (preflight.status, granted["Access-Control-Allow-Origin"]) == (200, allowed)
    assert "PATCH" in granted["Access-Control-Allow-Methods"]
    headers = set(granted["Access-Control-Allow-Headers"].split(", "))
    assert {"Authorization", "Content-Type", "Last-Event-ID"} <= headers

    for status, path, headers in [
        (200, channel_path("c"), bearer("write")),
        (401, channel_path("c"), {}),
        (403, channel_path("c"), bearer("read")),
        (404, "/v1/nothing", {}),
        (413, channel_path("c"), {"Content-Length": "99999999999"}),
        (415, channel_path("c"), {"Content-Encoding": "br"}),
    ]:
        response = server.http(headers={"Origin": APP} | headers).fetch("POST", path, BODY)
        granted = cors_headers(response)
        assert (response.status, granted["Access-Control-Allow-Origin"]) == (status, allowed)
        assert "Retry-After" in granted["Access-Control-Expose-Headers"]
        assert "Access-Control-Allow-Credentials" not in granted


def test_what_is_not_an_origin_stops_the_start(data):
    for value in ["app.example", "localhost:5173", APP + "/chat", "https://*.example", "null"]:
        done = levee("serve", "--data", data, *ANY_PORTS, "--allow-origin", value, check=False)
        assert (done.returncode != 0, "--allow-origin must be" in done.stderr) == (True, True)
