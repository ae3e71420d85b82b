"""Signed tokens, and end users. test_confinement.py tries them on every operation."""

import base64
import json
import secrets
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from access_support import SIGNING_KEY, WITH_TOKENS, bearer, sign, signed, signing_flags
from cql_support import needs_cql
from harness import ANY_PORTS, Server, channel_path, levee, wait_until
from ring_support import members, owner
from stock_grpc import StockClient

VALID = {"exp": int(time.time()) + 86_400, "scope": "read"}
BURST = 20


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("signed")


@pytest.fixture(scope="module")
def server(folder):
    flags = ["--user-write-rate", 1, "--user-write-burst", BURST, "--log-level", "debug"]
    data = ["--data", folder / "data"]
    server = Server(*data, *ANY_PORTS, *signing_flags(folder), *flags, env=WITH_TOKENS)
    yield server
    server.stop()


@pytest.fixture
def admin(server):
    return server.http(headers=bearer("admin"))


def with_claims_of(token, other):
    header, _, signature = token.split(".")
    return ".".join([header, other.split(".")[1], signature])


BAD_TOKENS = {
    "expired": (sign(VALID | {"exp": int(time.time()) - 1}), "has expired"),
    "not yet valid": (sign(VALID | {"nbf": VALID["exp"] - 1}), "not valid yet"),
    "no exp": (sign({"scope": "read"}), "must have 'exp'"),
    "exp as text": (sign(VALID | {"exp": str(VALID["exp"])}), "'exp' must be a number"),
    "exp in ms": (sign(VALID | {"exp": VALID["exp"] * 1000}), "'exp' must be a number"),
    "unsigned": (sign(VALID, algorithm="none").rpartition(".")[0] + ".", "not one of"),
    "signature cut off": (sign(VALID).rpartition(".")[0] + ".", "not one of"),
    "none, with a signature": (sign(VALID, algorithm="none"), "HS256"),
    "HS512": (sign(VALID, algorithm="HS512", digest="sha512"), "HS256"),
    "RS256": (sign(VALID, algorithm="RS256"), "HS256"),
    "crit": (sign(VALID, crit=["b64"]), "'crit'"),
    "another key": (sign(VALID, key=secrets.token_hex(32)), "not signed with"),
    "empty key": (sign(VALID, key=""), "not signed with"),
    "short signature": (sign(VALID)[:-1], "not signed with"),
    "long signature": (sign(VALID) + "A", "not signed with"),
    "changed claims": (with_claims_of(sign(VALID | {"sub": "a"}), sign(VALID)), "not signed with"),
    "claims in a list": (sign([VALID]), "must have 'exp'"),
    "scope as a list": (sign(VALID | {"scope": ["read"]}), "'scope' must be a string"),
    "too long": (sign(VALID | {"padding": "x" * 4000}), "not one of"),
} | {
    f"{claim} of {value!r}": (sign(VALID | {claim: value}), f"'{claim}' must be a string")
    for claim in ["sub", "account"]
    for value in [42, None, "", ["acme"], "a\nb"]
}


@pytest.mark.parametrize("name", BAD_TOKENS)
def test_a_bad_token_is_refused_with_the_cause_and_is_not_shown(server, name):
    token, cause = BAD_TOKENS[name]
    headers = {"authorization": f"Bearer {token}"}

    status, reply = server.http(headers=headers).request("GET", "/v1/channels")
    assert (status, cause in reply["error"]["message"]) == (401, True), reply

    rpc = StockClient(server.grpc_address)
    rpc.metadata = list(headers.items())
    with pytest.raises(grpc.RpcError) as refusal:
        rpc.ListChannels()
    assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED
    assert token.split(".")[1] not in json.dumps(reply) + "".join(server.log)


def test_a_token_has_the_scopes_that_it_names(server):
    def status(**claims):
        return server.http(headers=signed(**claims)).request("GET", "/v1/channels")[0]

    assert status(scope="openid read", nbf=1, exp=time.time() + 3600.5) == 200
    assert status(scope="write") == 403
    assert status(scope="") == 403


def test_a_token_that_has_been_accepted_still_expires(server):
    def accepted_once():
        http = server.http(headers=signed(exp=time.time() + 0.5))
        return http.request("GET", "/v1/channels")[0] == 200 and http

    http = wait_until(accepted_once)
    wait_until(lambda: http.request("GET", "/v1/channels")[0] == 401)


def test_a_token_in_a_url_is_neither_taken_elsewhere_nor_echoed(server):
    token = sign(VALID)
    for headers, target, status in [
        ({}, f"/v1/channels?token={token}", 401),
        (bearer("read"), f"/v1/channels?token={token}", 400),
        ({}, f"/v1/nowhere?token={token}", 404),
        ({}, f"/%?token={token}", 400),
    ]:
        response = server.http(headers=headers).fetch("GET", target)
        assert (response.status, token[:10] in response.text) == (status, False), target
    assert token[:10] not in "".join(server.log)


def test_levee_token_signs_what_the_server_and_the_commands_accept(server, admin, folder):
    user = "u" * 256
    admin.call("PUT", channel_path("made/general", f"members/{user}"))
    admin.send("made/general", "hello")

    flags = ["--scope", "read,write", "--account", "made", "--user", user, "--expires-in", 600]
    token = levee("token", "--signing-keys", folder / "keys", *flags).stdout.strip()
    claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    assert 0 < claims.pop("exp") - time.time() <= 601
    assert claims == {"scope": "read write", "account": "made", "sub": user}

    assert "hello" in server.cli("history", "made/general", "--token", token).stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--scope", "all"], "each scope must be"),
        (["--scope", "read", "--user", ""], "--user"),
        (["--scope", "read", "--account", ""], "--account"),
        (["--scope", "read", "--expires-in", 0], "--expires-in"),
    ],
)
def test_levee_token_refuses_bad_flags(tmp_path, flags, cause):
    done = levee("token", *signing_flags(tmp_path), *flags, check=False)
    assert (done.returncode != 0, done.stdout, cause in done.stderr) == (True, "", True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{SIGNING_KEY}\nhunter2\n", "keys:2: a key must have at least 32"),
        ("# none\n", "no key"),
        ("\ufeff# A comment that is long enough to pass for a key\n", "no key"),
        (f"{SIGNING_KEY}\rhunter2\r", "keys:1: a line must end with LF or CRLF"),
        (f"{SIGNING_KEY} # hunter2\n", "keys:1: a comment must have a line of its own"),
    ],
    ids=["short", "none", "only a comment", "CR", "comment after a key"],
)
def test_a_bad_file_of_keys_stops_the_start_and_is_not_shown(data, tmp_path, text, cause):
    (tmp_path / "keys").write_text(text)
    flags = ["--signing-keys", tmp_path / "keys"]
    done = levee("serve", "--data", data, *ANY_PORTS, *flags, check=False)
    assert (done.returncode != 0, cause in done.stderr) == (True, True)
    assert not any(key in done.stderr for key in [SIGNING_KEY, "hunter2"])


def test_a_byte_order_mark_is_no_part_of_a_key_or_a_token(start_server, data, tmp_path):
    keys, tokens, token = tmp_path / "keys", tmp_path / "tokens", secrets.token_hex(16)
    keys.write_text(f"{SIGNING_KEY}\r\n", encoding="utf-8-sig")
    tokens.write_text(f"read:{token}\r\n", encoding="utf-8-sig")
    flags = ["--signing-keys", keys, "--tokens-file", tokens]
    server = start_server("--data", data, *ANY_PORTS, *flags)
    for headers in [signed(), {"Authorization": f"Bearer {token}"}]:
        assert server.http(headers=headers).request("GET", "/v1/channels")[0] == 200

    keys.write_text(SIGNING_KEY, encoding="utf-16")
    done = levee("token", "--signing-keys", keys, "--scope", "read", check=False)
    assert "is in UTF-16" in done.stderr


def test_keys_alone_close_the_server_and_limit_writes_by_default(start_server, data, tmp_path):
    server = start_server("--data", data, *ANY_PORTS, *signing_flags(tmp_path))
    assert server.http().request("GET", "/v1/channels")[0] == 401

    server.http(headers=signed()).call("PUT", channel_path("c", "members/ann"))
    ann = server.http(headers=signed(sub="ann"))
    batch = {"messages": [{"channel_id": "c", "content": "spam"}] * 100}
    wait_until(lambda: ann.request("POST", "/v1/messages/batch", batch)[0] == 429)


def test_a_user_who_writes_too_often_holds_up_nobody_else(server, admin):
    for user in ["flood", "calm"]:
        admin.call("PUT", channel_path("rate/general", f"members/{user}"))
    flood, calm = (server.http(headers=signed(sub=user)) for user in ["flood", "calm"])

    statuses = []
    while 429 not in statuses:
        statuses.append(flood.request("POST", channel_path("rate/general"), {"content": "x"})[0])
        assert len(statuses) < 100 * BURST

    assert len(flood.history("rate/general")) == statuses.count(200) >= BURST
    assert admin.metric('levee_shed_total{limit="user_writes"}') >= 1
    calm.send("rate/general", "hello", author_id="calm")
    for _ in range(2 * BURST):
        admin.send("rate/general", "a service has no such limit", author_id="flood")


def check_that_a_removal_holds_at_once(admins, readers, channel):
    member = channel_path(channel, "members/ann")
    for admin in admins:
        for method, status in [("PUT", 200), ("DELETE", 403)] * 2:
            admin.call(method, member)
            for reader in readers * 2:
                assert reader.request("GET", channel_path(channel))[0] == status


def test_a_removal_holds_at_once_even_for_a_cached_page(server, admin):
    readers = [server.http(headers=signed(sub="ann")) for _ in range(4)]
    check_that_a_removal_holds_at_once([admin], readers, "removal/general")


def test_a_long_poll_gives_nothing_to_a_user_who_was_removed_meanwhile(server, admin):
    admin.call("PUT", channel_path("poll/general", "members/ann"))
    ann = server.http(headers=signed(sub="ann"))
    changes = channel_path("poll/general", "changes")
    cursor = ann.call("GET", changes)["cursor"]

    with ThreadPoolExecutor() as pool:
        poll = pool.submit(ann.request, "GET", changes, after=cursor, wait_ms=50_000)
        admin.send("poll/elsewhere", "this write gives the poll time to begin")
        admin.call("DELETE", channel_path("poll/general", "members/ann"))
        admin.send("poll/general", "after she left")
        assert poll.result()[0] == 403


@needs_cql
def test_confinement_holds_through_a_ring_and_a_change_of_owner(start_node, tmp_path):
    def start(name):
        return start_node(name, *signing_flags(tmp_path), env=WITH_TOKENS)

    first = start("first")
    admin, ann = first.http(headers=bearer("admin")), first.http(headers=signed(sub="ann"))
    channels = [f"acme/{number}" for number in range(20)]
    for channel in channels:
        admin.call("PUT", channel_path(channel, "members/ann"))
        ann.page(channel)

    second = start("second")
    admins = [admin, second.http(headers=bearer("admin"))]
    first_id = next(each["node_id"] for each in members(admin) if each["answering"])
    moved = wait_until(lambda: [each for each in channels if owner(admin, each) != first_id])[0]

    theirs = channel_path(moved, f"messages/{admin.send(moved, 'hello')['id']}")
    assert ann.request("DELETE", theirs)[0] == 403
    assert ann.request("PATCH", theirs, {"content": "mine"})[0] == 403
    assert ann.call("POST", channel_path(moved), {"content": "hello"})["author_id"] == "ann"

    other = first.http(headers=signed("admin", account="other"))
    assert other.request("GET", channel_path(moved))[0] == 403

    readers = [ann, second.http(headers=signed(sub="ann"))]
    check_that_a_removal_holds_at_once(admins, readers, moved)

    # The first node owns the channel again, and once knew her as a member.
    second.stop()
    wait_until(lambda: owner(admin, moved) == first_id)
    assert ann.request("GET", channel_path(moved))[0] == 403
