"""Scenarios for every client library: calls, retries, errors and iterators."""

import secrets
from contextlib import closing
from itertools import pairwise

import pytest
from client_support import DRIVERS, Rig, raises
from harness import wait_until

from clients.scenarios.proxy import LOSE_REPLY, refusal, reply

SEND = r"POST /v1/channels/\S+/messages "
ENQUEUE = "POST /v1/jobs "


@pytest.fixture(scope="module", params=DRIVERS)
def rig(request, tmp_path_factory):
    with closing(Rig(request.param, tmp_path_factory.mktemp("clients"))) as rig:
        rig.driver()
        yield rig


@pytest.fixture
def client(rig):
    rig.proxy.reset()
    rig.drivers[0].call("client")
    return rig.drivers[0]


@pytest.fixture
def name():
    """Of a channel or an account that no other scenario uses."""
    return secrets.token_hex(4)


def contents(messages):
    return [message["content"] for message in messages]


def jobs_of(rig, account):
    return rig.http().call("GET", f"/v1/accounts/{account}/jobs")["jobs"]


def test_no_message_is_doubled_by_lost_replies_or_a_crash(rig, client, name):
    job = {"function": "notify", "account": name}
    for number in range(6):
        rig.proxy.inject(SEND, LOSE_REPLY)
        if number == 3:
            # The first try is stored. The next ones meet a dead server, and then a new one.
            rig.proxy.inject(SEND, LOSE_REPLY, *[refusal(503, "unavailable")] * 1000)
        client.begin("send", name, author_id="ann", content=str(number), jobs=[job])

        if number == 3:
            wait_until(lambda: len(rig.http().history(name)) == 4)
            rig.server.kill()
            rig.proxy.inject(SEND)
            rig.server.start()
        assert client.finish()["id"] == rig.http().history(name)[-1]["id"]

    assert contents(rig.http().history(name)) == list("012345")
    assert len(rig.proxy.seen(SEND)) >= 12
    wait_until(lambda: len(jobs_of(rig, name)) == 6)


def test_batches_and_generated_methods_are_as_safe(rig, client, name):
    same = {"channel_id": name, "author_id": "ann", "content": "same"}
    rig.proxy.inject("POST", *[LOSE_REPLY, None] * 5)

    client.call("send_messages", messages=[same, same])
    client.call("send_message", name, author_id="ann", content="same")
    ids = [client.call("enqueue", "f", {"n": 1}, account=name)]
    ids += client.call("enqueue_many", [{"function": "f", "account": name}] * 2)
    ids.append(client.call("enqueue", "f", 1, account=name, id="mine"))

    assert len(rig.proxy.seen("POST")) == 10
    assert contents(rig.http().history(name)) == ["same"] * 3
    assert [job["id"] for job in jobs_of(rig, name)] == sorted(ids)
    assert "mine" in ids


def test_a_batch_is_repeated_while_an_item_may_yet_succeed(rig, client, name):
    rig.proxy.inject(ENQUEUE, reply(200, {"jobs": [{"error": {"code": "unknown", "message": ""}}]}))
    job = client.call("enqueue", "f", 1, account=name)

    assert [each.body["jobs"][0]["id"] for each in rig.proxy.seen(ENQUEUE)] == [job, job]


def test_backoff_grows_and_honours_retry_after(rig, client, name):
    busy = refusal(429, "resource_exhausted", retry_after=1)
    rig.proxy.inject(SEND, busy, reply(502, "<html>"), refusal(503, "unavailable"))
    client.call("send", name, author_id="ann", content="hello")

    waits = [after.time - before.time for before, after in pairwise(rig.proxy.seen(SEND))]
    assert all(wait > least for wait, least in zip(waits, [0.99, 0.045, 0.095], strict=True))


def test_giving_up_says_whether_the_write_may_have_happened(rig, client, name):
    for_an_hour = refusal(429, "resource_exhausted", retry_after=3600)

    rig.proxy.inject(SEND, for_an_hour)
    with raises("ResourceExhaustedError"):
        client.call("send", name, author_id="ann", content="refused")

    rig.proxy.inject(SEND, LOSE_REPLY, for_an_hour)
    with raises("UnknownOutcomeError"):
        client.call("send", name, author_id="ann", content="stored")

    assert contents(rig.http().history(name)) == ["stored"]


def test_a_server_that_is_down_is_unavailable(rig):
    rig.server.kill()
    client = rig.driver(rig.server.http_address)
    try:
        client.call("client", retry_for_ms=100)
        with raises("UnavailableError"):
            client.call("send", "general", author_id="ann", content="hello")
    finally:
        rig.server.start()


def test_a_write_that_is_not_safe_to_repeat_is_sent_once(rig, client, name):
    id = rig.http().send(name, "first")["id"]
    rig.proxy.inject("PATCH|POST", LOSE_REPLY, LOSE_REPLY)

    with raises("UnknownOutcomeError"):
        client.call("edit_message", name, id, content="second", if_version=id)
    with raises("UnknownOutcomeError"):
        client.call("purge_messages", name, before="2100-01-01T00:00:00Z")
    assert len(rig.proxy.seen("PATCH|POST")) == 2


def test_errors_are_typed_and_are_not_retried(rig, client, name):
    client.call("send", name, author_id="ann", content="one", nonce="n")

    with raises("FailedPreconditionError"):
        client.call("send", name, author_id="ann", content="two", nonce="n")
    with raises("InvalidArgumentError", "limit must be 1 to 100"):
        client.call("list_messages", name, limit=500)
    with raises("NotFoundError", "nothing") as caught:
        client.call("enqueue", "f", 1, account=name, after=["nothing"])
    assert caught.value.code == "not_found"
    with raises("BatchError") as caught:
        client.call("enqueue_many", [{"function": "f"}, {"function": "f", "after": ["nothing"]}])
    assert caught.value.code == "not_found"

    rig.proxy.inject("GET", refusal(418, "new_code"))
    with raises("LeveeError") as caught:
        client.call("get_channel", name)
    assert caught.value.code == "new_code"

    for dots in ["", ".", ".."]:
        with raises("InvalidArgumentError"):
            client.call("cancel_job", name, dots)
    assert len(rig.proxy.seen("")) == 6


def test_names_and_ids_arrive_exactly(rig, client, name):
    channel, user = f"{name}/a b?c#d%2F{{}}é", "ann+&=🍕"
    odd_id = str(2**60 + 1)
    sent = client.call("send", channel, author_id=user, content="\u2028", reply_to=odd_id)
    client.call("add_reaction", channel, sent["id"], "👍/", user)

    assert rig.http().history(channel) == [sent | {"reactions": [{"emoji": "👍/", "count": 1}]}]
    assert (sent["channel_id"], sent["author_id"], sent["reply_to"]) == (channel, user, odd_id)
    reactions = client.call("list_user_reactions", channel, user=user, id=[odd_id, sent["id"]])
    assert reactions == {"reactions": [{"id": sent["id"], "emoji": "👍/"}]}


def test_null_clears_a_setting_and_a_put_has_a_body(client, name):
    assert client.call("update_account", name, concurrency=3)["concurrency"] == 3
    assert client.call("update_account", name, weight=2)["concurrency"] == 3
    assert "concurrency" not in client.call("update_account", name, concurrency=None)

    client.call("put_schedule", name, "daily", cron="@daily", job={"function": "f"})
    schedule = client.call("get_schedule", name, "daily", **{"from": "2040-01-01T12:00:00Z"})
    assert schedule["next_runs"][0].startswith("2040-01-02T00:00:00")


def test_history_and_threads_are_iterators(rig, client, name):
    root = rig.http().send(name, "root")["id"]
    texts = [str(number) for number in range(230)]
    common = {"channel_id": name, "author_id": "ann", "reply_to": root}
    client.call("send_messages", messages=[common | {"content": text} for text in texts])

    def walk(*call, **options):
        client.call(*call, **options)
        return contents(client.items)

    rig.proxy.inject("GET", None, LOSE_REPLY)
    assert walk("history", name) == [*texts[::-1], "root"]
    assert walk("history", name, after=root) == texts
    assert walk("history", name, before=client.items[2]["id"]) == ["1", "0", "root"]
    assert walk("history", name, replies=False) == ["root"]
    assert walk("thread", name, root) == texts[::-1]

    rig.proxy.inject("GET", reply(200, {"messages": [], "older": client.items[-1]["id"]}))
    assert walk("history", name) == ["root"]


def test_a_search_is_an_iterator_that_waits_for_the_index(rig, client, name):
    first, second, third = [f"{name}/{each}" for each in ["a&b", "c,d", "e"]]
    texts = [f"Grüße {number}" for number in range(130)]
    sends = [{"channel_id": first, "author_id": "ann", "content": text} for text in texts]
    client.call("send_messages", messages=sends)
    answer_id = rig.http().send(second, "grüße & c++ zurück", author_id="bob")["id"]
    rig.http().send(third, "Grüße again")
    client.call("add_member", third, name)

    def found(query, **options):
        client.call("search", query, **options)
        return contents(client.items)

    answer = "grüße & c++ zurück"
    assert found("grüße", account=name) == ["Grüße again", answer, *texts[::-1]]
    assert found("grüße", channels=[second, third]) == ["Grüße again", answer]
    assert found("grüße", user=name) == ["Grüße again"]
    assert found("grüße & c++", account=name, author_id="bob") == [answer]
    assert found("grüße", account=name, after=answer_id) == ["Grüße again"]

    page = client.call("search_messages", q="grüße", channel=[first, third], limit=2)
    assert (contents(page["messages"]), page["indexing"]) == (["Grüße again", texts[-1]], False)

    # A partial page is asked for again, and an empty one is followed.
    partial = reply(200, {"messages": page["messages"], "indexing": True})
    empty = reply(200, {"messages": [], "cursor": page["cursor"], "indexing": False})
    rig.proxy.inject("GET", partial, empty)
    assert found("grüße", channels=[first, third]) == texts[-2::-1]

    rig.proxy.inject("GET", partial)
    with raises("TimeoutError", "still being indexed"):
        client.call("search", "grüße", account=name, wait_ms=0)
    assert client.items == []


def test_a_result_is_awaited(rig, client, name):
    def run_next(report, **fields):
        [job] = rig.http().call("POST", "/v1/jobs/lease", {"functions": [name]})["jobs"]
        rig.http().call("POST", f"/v1/jobs/{report}", {"jobs": [{"lease": job["lease"], **fields}]})

    debounce = {"key": "k", "period_ms": 3_600_000}
    first = client.call("enqueue", name, 1, account=name, debounce=debounce)
    assert client.call("enqueue", name, 2, account=name, debounce=debounce, id="second") == first
    with raises("TimeoutError"):
        client.call("result", first, account=name, wait_ms=20)

    client.call("update_job", name, first, delay_ms=0)
    client.begin("result", "second", account=name)
    run_next("complete", result={"width": 320})
    assert client.finish() == {"width": 320}

    doomed = client.call("enqueue", name, 3, account=name)
    run_next("fail", error="no such file", permanent=True)
    with raises("JobFailedError", "no such file"):
        client.call("result", doomed, account=name)
