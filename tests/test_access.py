"""Tokens, and what a server without them refuses. test_tls.py has TLS, and the ring."""

import json

import grpc
import pytest
from access_support import SCOPES, TOKENS, WITH_TOKENS, bearer, operations_of
from harness import ANY_PORTS, channel_path, levee, wait_until
from stock_grpc import StockClient

UNKNOWN_TOKEN = "0123456789abcdef0123456789abcdef"
MESSAGE = {"author_id": "u1", "content": "hello"}


@pytest.fixture
def guarded(start_server, data):
    return start_server("--data", data, *ANY_PORTS, "--log-level", "debug", env=WITH_TOKENS)


def callers_of(operation):
    """Each caller's headers, and the refusal that it must get; None if it must be let in."""
    yield {}, "unauthenticated"
    yield {"authorization": f"Bearer {UNKNOWN_TOKEN}"}, "unauthenticated"
    for scope in SCOPES:
        yield bearer(scope), None if scope in (operation.scope, "admin") else "permission_denied"


def http_refusal(server, headers, method, path):
    status, reply = server.http(headers=headers).request(method, path)
    return reply["error"]["code"] if status in (401, 403) else None


def grpc_refusal(channel, headers, operation):
    kind = channel.unary_stream if operation.streams else channel.unary_unary
    try:
        reply = kind(operation.rpc_path)(b"", metadata=list(headers.items()), timeout=60)
        if operation.streams:
            next(reply)
    except grpc.RpcError as error:
        if error.code() in (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED):
            return error.code().name.lower()
    return None


def test_every_route_and_rpc_refuses_a_missing_token_and_a_wrong_scope(guarded):
    operations = operations_of(guarded)
    channel = StockClient(guarded.grpc_address).channel
    assert {operation.scope for operation in operations} == set(SCOPES) - {"metrics"}
    assert any(operation.streams for operation in operations)

    for operation in operations:
        for headers, expected in callers_of(operation):
            assert grpc_refusal(channel, headers, operation) == expected, operation
            if operation.route:
                request = operation.example_request()
                assert http_refusal(guarded, headers, *request) == expected, operation

    guarded.stop()
    wait_until(lambda: any("stopping" in line for line in guarded.log))
    log = "".join(guarded.log)
    assert "failed with unauthenticated" in log
    assert not any(token in log for token in [*TOKENS.values(), UNKNOWN_TOKEN])


def test_a_write_with_jobs_needs_the_enqueue_scope_too(start_server, data):
    tokens = f"{WITH_TOKENS['LEVEE_TOKENS']} read,write,enqueue:{UNKNOWN_TOKEN}"
    server = start_server("--data", data, *ANY_PORTS, env={"LEVEE_TOKENS": tokens})
    both = {"authorization": f"Bearer {UNKNOWN_TOKEN}"}
    allowed, writer = server.http(headers=both), server.http(headers=bearer("write"))
    rpc = StockClient(server.grpc_address)
    rpc.metadata = list(bearer("write").items())

    sent = writer.send("c", "hello", jobs=[])
    id_, jobs = int(sent["id"]), {"jobs": [{"function": "f"}]}
    send = MESSAGE | {"channel_id": "c"}
    edit = {"channel_id": "c", "id": id_, "content": "new"}
    deletion = {"channel_id": "c", "ids": [id_]}
    writes = [
        ("SendMessage", "POST", channel_path("c"), send | jobs),
        ("SendMessages", "POST", "/v1/messages/batch", {"messages": [send, send | jobs]}),
        ("EditMessage", "PATCH", channel_path("c", f"messages/{id_}"), edit | jobs),
        ("BulkDeleteMessages", "POST", channel_path("c", "messages/bulk-delete"), deletion | jobs),
    ]

    for name, method, path, body in writes:
        status, reply = writer.request(method, path, body)
        assert (status, reply["error"]["message"]) == (403, "the token lacks the scope 'enqueue'")
        with pytest.raises(grpc.RpcError) as refusal:
            getattr(rpc, name)(**body)
        assert refusal.value.code() == grpc.StatusCode.PERMISSION_DENIED
    assert allowed.history("c") == [sent]

    for _, method, path, body in writes:
        allowed.call(method, path, body)
    rpc.metadata = list(both.items())
    rpc.SendMessage(**send, **jobs)


def test_the_read_scope_reaches_nothing_but_gets(guarded):
    routes = [each.route for each in operations_of(guarded) if each.scope == "read" and each.route]
    assert {route.split()[0] for route in routes} == {"GET"}


def test_metrics_need_a_token_and_what_holds_no_data_does_not(guarded):
    http = guarded.http()
    for path in ["/healthz", "/openapi.json", "/", "/console/main.js"]:
        assert http.fetch("GET", path).status == 200

    refused = http.fetch("GET", "/metrics")
    assert (refused.status, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
    for scope in SCOPES:
        status = guarded.http(headers=bearer(scope)).fetch("GET", "/metrics").status
        assert status == (200 if scope in ("metrics", "read", "admin") else 403), scope


def test_only_the_whole_token_counts_and_only_for_its_own_request(guarded):
    token = TOKENS["read"]
    http = guarded.http(headers={"Authorization": f"bearer {token}"})
    assert http.fetch("GET", "/v1/channels").status == 200

    for wrong in [
        "",
        "Bearer",
        token,
        f"Basic {token}",
        f"Bearer {token[:-1]}",
        f"Bearer {token}0",
    ]:
        http.headers = {"Authorization": wrong}
        assert http.fetch("GET", "/v1/channels").status == 401


def test_only_a_peer_may_mark_a_call_as_forwarded(guarded):
    send = next(each for each in operations_of(guarded) if each.name == "SendMessage")
    channel = StockClient(guarded.grpc_address).channel
    forwarded = {"levee-forwarded": "protobuf"}

    assert grpc_refusal(channel, bearer("write") | forwarded, send) == "permission_denied"
    assert grpc_refusal(channel, bearer("admin") | forwarded, send) is None


def test_commands_take_a_token_from_a_flag_or_a_variable(guarded):
    guarded.cli("enqueue", "--function", "f", "--payload", "7", "--token", TOKENS["enqueue"])
    worker = ["--function", "f", "--until-empty", "--", "cat"]
    assert guarded.cli("work", *worker, env={"LEVEE_TOKEN": TOKENS["work"]}).stdout == "7"

    for token, status, cause in [
        ("", 1, "needs a token"),
        (TOKENS["work"], 1, "lacks the scope 'read'"),
        (
            "two words, both of them long",
            2,
            "LEVEE_TOKEN must be 16 to 512 printable ASCII characters",
        ),
    ]:
        done = guarded.cli("channels", env={"LEVEE_TOKEN": token}, check=False)
        assert (done.returncode, cause in done.stderr) == (status, True)


def test_a_file_of_tokens_has_comments_and_several_scopes(start_server, data, tmp_path):
    file = tmp_path / "tokens"
    file.write_text(f"# The chat back end\r\nread,write:{UNKNOWN_TOKEN}  # since May\r\n")
    server = start_server("--data", data, *ANY_PORTS, "--tokens-file", file)

    http = server.http(headers={"Authorization": f"Bearer {UNKNOWN_TOKEN}"})
    assert [http.send("c", "hello")] == http.history("c")
    assert http.request("POST", "/v1/jobs/lease")[0] == 403


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"\n{UNKNOWN_TOKEN}\n", "tokens:2: an entry must be SCOPES:TOKEN"),
        (
            f"{UNKNOWN_TOKEN}:read",
            "each scope must be read, write, enqueue, work, metrics or admin",
        ),
        ("read:short", "a token must be 16 to 512"),
        (f"read:{UNKNOWN_TOKEN} work:{UNKNOWN_TOKEN}", "a token is listed twice"),
        ("# nothing yet\n", "holds no token"),
        (None, "can't read --tokens-file"),
    ],
)
def test_a_bad_file_of_tokens_stops_the_start_and_is_not_shown(data, tmp_path, text, cause):
    file = tmp_path / "tokens"
    if text is not None:
        file.write_text(text)

    done = levee("serve", "--data", data, *ANY_PORTS, "--tokens-file", file, check=False)
    assert (done.returncode, cause in done.stderr) == (2, True)
    assert UNKNOWN_TOKEN not in done.stderr


@pytest.mark.parametrize(
    ("http", "rpc", "refused"),
    [("0.0.0.0:0", "127.0.0.1:0", "--http 0.0.0.0:0"), ("localhost:0", "[::]:0", "--grpc [::]:0")],
)
def test_listening_beyond_loopback_without_tokens_is_refused(data, http, rpc, refused):
    done = levee("serve", "--data", data, "--http", http, "--grpc", rpc, check=False)
    assert (done.returncode, f"{refused} reaches beyond loopback" in done.stderr) == (2, True)
    assert not data.exists()


@pytest.mark.parametrize(
    ("settings", "warning"),
    [({"LEVEE_INSECURE": "true"}, "is open to anyone"), (WITH_TOKENS, "has no TLS")],
)
def test_tokens_or_insecure_allow_it_with_a_warning(start_server, data, settings, warning):
    ports = ["--http", "0.0.0.0:0", "--grpc", "127.0.0.1:0"]
    assert warning in "".join(start_server("--data", data, *ports, env=settings).log)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "localhost.rebound.example"},
        {"Host": "127.0.0.1.rebound.example:7480"},
    ],
)
def test_without_tokens_a_foreign_page_can_neither_read_nor_write(server, http, headers):
    page = server.http(headers=headers)
    assert page.request("POST", channel_path("c"), MESSAGE)[0] == 403
    assert page.request("GET", channel_path("c"))[0] == 403
    assert page.request("GET", "/metrics")[0] == 403

    assert page.request("GET", "/healthz")[0] == 200
    assert http.history("c") == []


def test_without_tokens_the_servers_own_names_and_pages_are_let_in(start_server, data):
    server = start_server("--data", data, *ANY_PORTS, "--allow-host", "levee,levee.internal")

    for host in [server.http_address, "localhost:8080", "[::1]:7480", "Levee.Internal"]:
        headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
        response = server.http(headers=headers).fetch(
            "POST", channel_path("c"), json.dumps(MESSAGE)
        )
        assert response.status == 200, host


def test_without_tokens_grpc_refuses_a_page_too(server):
    operation = next(each for each in operations_of(server) if each.name == "ListChannels")
    channel = StockClient(server.grpc_address).channel

    assert grpc_refusal(channel, {"origin": "https://a.example"}, operation) == "permission_denied"
    assert grpc_refusal(channel, {}, operation) is None
