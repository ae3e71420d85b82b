"""`levee search`."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import pytest
from access_support import TOKENS, WITH_TOKENS, bearer, signed, signing_flags
from google.protobuf import message_factory
from harness import ANY_PORTS, Server, channel_path, levee
from stock_grpc import StockClient

FAILED, MISUSED = 1, 2
SEARCH = "levee.v1.Search"

STAGING = "deploy to staging"
FRIDAY = "never deploy on Friday"
REVERSED = "Friday, on call: deploy --force [a,b]"
SALES = "deploy the price list"
NOTES = [f"note {number}" for number in range(230)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its history is written before the first search, and no test changes it."""
    folder = tmp_path_factory.mktemp("search")
    server = Server("--data", folder / "data", *ANY_PORTS, *signing_flags(folder), env=WITH_TOKENS)
    try:
        http = server.http(headers=bearer("admin"))
        for text in [STAGING, FRIDAY, REVERSED]:
            http.send("acme/ops", text, author_id="ann")
        http.send("acme/sales", SALES, author_id="bob")
        http.send("acme/odd", "\x1b[2J fake\nline")
        http.send("other/ops", "deploy elsewhere")
        http.call("PUT", channel_path("acme/sales", "members/bob"))

        notes = [{"channel_id": "acme/log", "author_id": "u1", "content": each} for each in NOTES]
        http.call("POST", "/v1/messages/batch", {"messages": notes})
        yield server
        server.stop()
    finally:
        server.kill()


def search(server, *arguments, token=TOKENS["read"], **options):
    return server.cli("search", *arguments, env={"LEVEE_TOKEN": token}, **options)


def texts(done):
    return [line.split("> ", 1)[1] for line in done.stdout.splitlines()]


def test_the_arguments_are_one_query(server):
    def found(*arguments):
        return texts(search(server, "--channel", "acme/ops", *arguments))

    assert found("friday", "DEPLOY") == found("friday deploy") == [REVERSED, FRIDAY]
    assert found("deploy", "-friday") == found("-friday", "deploy") == [STAGING]
    assert found("-friday deploy") == found("deploy", "--", "-friday") == [STAGING]
    assert found("deploy", "-call", "--limit", 1) == [FRIDAY]
    assert found('"on friday"') == [FRIDAY]
    assert found("deploy", '-"on friday"') == [REVERSED, STAGING]
    assert found("stag*") == [STAGING]
    assert found("[a,b]") == [REVERSED]

    nothing = search(server, "--channel", "acme/ops", "history", "--", "--json")
    assert (nothing.stdout, nothing.stderr.splitlines()[-1]) == ("", "levee: no message matches")


def test_scopes_and_filters(server):
    def found(*arguments, **options):
        return texts(search(server, "deploy", *arguments, **options))

    everything = [SALES, REVERSED, FRIDAY, STAGING]
    assert found("--account", "acme") == everything
    assert found("--channel", "acme/ops", "--channel", "acme/sales") == everything
    assert found("--account", "acme", "--channel", "sales") == [SALES]
    assert found("--account", "acme", "--author", "bob") == found("--user", "bob") == [SALES]

    ids = [each["id"] for each in server.http(headers=bearer("read")).history("acme/ops")]
    assert found("--account", "acme", "--after", ids[0], "--before", ids[2]) == [FRIDAY]

    # A confined token needs no scope.
    for claims, expected in [({}, everything), ({"sub": "bob"}, [SALES])]:
        token = signed("read", account="acme", **claims)["authorization"].removeprefix("Bearer ")
        assert found(token=token) == expected


def test_the_limit_spans_pages_and_json_is_one_reply(server):
    def notes(*arguments):
        return search(server, "note", "--account", "acme", *arguments)

    assert texts(notes()) == NOTES[:-26:-1]

    cut = notes("--limit", 205, "--json")
    reply = json.loads(cut.stdout)
    assert [each["content"] for each in reply["messages"]] == NOTES[:-206:-1]
    assert reply["cursor"]
    assert not reply["indexing"]
    assert "more than these 205; raise --limit" in cut.stderr

    whole = notes("--limit", 1000)
    assert texts(whole) == NOTES[::-1]
    assert "raise --limit" not in whole.stderr


def test_a_match_is_one_line_of_text_that_names_its_channel(server):
    [message] = server.http(headers=bearer("read")).history("acme/odd")

    shown = search(server, "fake", "--account", "acme").stdout
    assert shown == f"{message['timestamp']} {message['id']} acme/odd <u1> \\x1b[2J fake\\nline\n"


@pytest.mark.parametrize(
    ("arguments", "status", "advice"),
    [
        ("", MISUSED, "give --channel, --user or --account, such as 'acme'"),
        ("--account acmee", FAILED, "there is no account 'acmee'; did you mean 'acme'?"),
        ("--channel acme/ops --channel acme/sale", FAILED, "did you mean 'acme/sales'?"),
        ("--account acme --before soon", MISUSED, "before must be"),
    ],
)
def test_a_mistake_is_not_taken_for_no_match(server, arguments, status, advice):
    done = search(server, "deploy", *arguments.split(), check=False)

    assert (done.returncode, done.stdout) == (status, "")
    assert advice in done.stderr


def test_a_stopped_store_with_one_account_needs_no_scope(data):
    def found():
        return texts(levee("search", "hello", "--data", data))

    levee("send", "general", "hello there", "--data", data)
    assert found() == ["hello there"]

    levee("send", "random", "hello again", "--data", data)
    assert found() == ["hello again", "hello there"]


@contextmanager
def answering(server, *replies):
    """A stand-in that gives these replies in turn. Yields its address and the requests' cursors."""
    client = StockClient(server.grpc_address, SEARCH)
    method = client.service.methods_by_name["SearchMessages"]
    response = message_factory.GetMessageClass(method.output_type)
    cursors = []

    def answer(request, _):
        cursors.append(request.cursor)
        return response(**replies[len(cursors) - 1])

    handler = grpc.unary_unary_rpc_method_handler(
        answer, client.request_type(method.name).FromString, response.SerializeToString
    )
    service = grpc.method_handlers_generic_handler(SEARCH, {method.name: handler})
    stand_in = grpc.server(ThreadPoolExecutor(1), [service])
    port = stand_in.add_insecure_port("127.0.0.1:0")
    stand_in.start()
    try:
        yield f"127.0.0.1:{port}", cursors
    finally:
        stand_in.stop(None).wait()


def test_a_partial_answer_is_never_printed_as_the_whole(server):
    new, old = [{"id": 2, "content": "new"}], [{"id": 1, "content": "old"}]
    partial = {"messages": new, "indexing": True}
    pages = [{"messages": new, "cursor": "a"}, {"cursor": "b"}, {"messages": old}]

    with answering(server, partial, *pages) as (address, cursors):
        waited = levee("search", "x", "--user", "ann", "--server", address)
    assert texts(waited) == ["new", "old"]
    assert cursors == ["", "", "a", "b"]
    assert waited.stderr.count("waiting while older history is indexed") == 1

    with answering(server, partial) as (address, _):
        arguments = ["--user", "ann", "--server", address, "--wait-ms", 0]
        hurried = levee("search", "x", *arguments, check=False)
    assert (hurried.returncode, texts(hurried)) == (FAILED, ["new"])
    assert "matches may be missing" in hurried.stderr
