"""What a search finds, on both engines. Each test has an account of its own on one server."""

import itertools
import unicodedata

import pytest
from access_support import WITH_TOKENS, bearer, signed, signing_flags
from erasure_support import erase, import_aged, message_path, set_rule
from harness import ANY_PORTS, Server, channel_path
from opensearch_support import delete_index, search_url
from search_support import found, refusal, search, texts_of, wait_to_find
from stock_grpc import StockClient

ACCOUNTS = (f"account{number}" for number in itertools.count())


@pytest.fixture(scope="module", params=["embedded", "opensearch"])
def server(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    index = search_url() if request.param == "opensearch" else None
    flags = [*signing_flags(folder), *(["--search", index] if index else [])]

    server = Server("--data", folder / "data", *ANY_PORTS, *flags, env=WITH_TOKENS)
    yield server
    server.stop()
    if index:
        delete_index(index)


@pytest.fixture
def http(server):
    return server.http(headers=bearer("admin"))


@pytest.fixture
def account():
    return next(ACCOUNTS)


def send_all(http, channel, texts):
    return [http.send(channel, text) for text in texts]


def test_words_are_found_in_any_script_case_and_unicode_form(http, account):
    queries_by_text = {
        "Le CAFÉ est fermé": ["café", "CAFE", unicodedata.normalize("NFD", "fermé")],
        "Straße": ["STRASSE"],
        "Đường đến Hà Nội": ["duong", "đường", '"ha noi"'],
        "Привет, мир": ["ПРИВЕТ"],
        "我的猫在北京": ["猫", "北京"],
        "明日は東京へ行きます": ["東京", "明日"],
        "ฉันชอบกินข้าว": ["ข้าว"],
        "see https://example.com/tides/table?port=dover": ["dover", "example.com", "tides"],
        "call parse_header(buffer);": ["parse_header", "buffer"],
    }
    send_all(http, f"{account}/c", queries_by_text)

    for text, queries in queries_by_text.items():
        for query in queries:
            assert found(http, query, account=account) == [text], query


def test_words_phrases_exclusions_and_prefixes(http, account):
    texts = ["high tide today", "the tide is high", "low tide", "tidal bore"]
    today, is_high, low, bore = texts
    send_all(http, f"{account}/c", texts)

    for query, expected in {
        "tide": [low, is_high, today],
        "high tide": [is_high, today],
        '"high tide"': [today],
        '"high tide': [is_high, today],
        "tide -high": [low],
        'tide -"high tide"': [low, is_high],
        "tid*": [bore, low, is_high, today],
        "tid": [],
        "-tide": [bore],
        "": [bore, low, is_high, today],
        '(*) \\ "': [],
        "terms:tide OR bore": [],
    }.items():
        assert found(http, query, account=account) == expected, query


def test_channels_users_authors_and_bounds_narrow_a_search(http, account):
    one, two, three = (f"{account}/{name}" for name in ["one", "two", "three"])
    elsewhere, user = f"{account}-other/c", f"{account}-ann"
    import_aged(http, [one], [400], content="tide old")
    first = http.send(one, "tide 1", author_id="bob")
    http.send(two, "tide 2")
    last = http.send(three, "tide 3")
    http.send(elsewhere, "tide 4")
    for channel in [two, elsewhere]:
        http.call("PUT", channel_path(channel, f"members/{user}"))

    def tides(**fields):
        return [text.split()[1] for text in found(http, "tide", **fields)]

    assert tides(account=account) == ["3", "2", "1", "old"]
    assert tides(channel=one) == ["1", "old"]
    assert tides(channel=[three, elsewhere, three, f"{account}/none"]) == ["4", "3"]
    assert tides(user=user) == ["4", "2"]
    assert tides(user=user, account=account) == tides(user=user, channel=[one, two]) == ["2"]
    assert tides(user="nobody") == tides(account="nobody") == []
    assert tides(account=account, author_id="bob") == ["1"]
    assert tides(account=account, after=first["id"], before=last["id"]) == ["2"]
    assert tides(account=account, after=last["id"], before=first["id"]) == []
    assert tides(account=account, before=first["timestamp"]) == ["old"]


def test_the_cursors_give_every_message_once_even_where_channels_share_ids(http, account):
    channels = [f"{account}/{name}" for name in "abc"]
    ids = import_aged(http, channels, range(1, 11), content="tide {age}")
    assert len(set(ids)) == 10
    assert len(found(http, "tide", account=account)) == 25

    pages = [search(http, "tide", account=account, limit=4)]
    while "cursor" in pages[-1]:
        pages.append(search(http, "tide", account=account, limit=4, cursor=pages[-1]["cursor"]))

    assert [
        (each["content"], each["channel_id"]) for page in pages for each in page["messages"]
    ] == [(f"tide {age}", channel) for age in range(1, 11) for channel in channels]


def test_a_result_is_the_message_as_it_is_now_over_both_protocols(server, http, account):
    channel = f"{account}/c"
    sent = http.send(channel, "high tide", metadata={"n": 1})
    http.call("PUT", message_path(sent, "/reactions/wave/ann"))
    assert found(http, "tide", channel=channel) == ["high tide"]
    assert search(http, "tide", channel=channel) == {
        "messages": [http.call("GET", message_path(sent))],
        "indexing": False,
    }

    rpc = StockClient(server.grpc_address, "levee.v1.Search")
    rpc.metadata = list(bearer("read").items())
    reply = rpc.SearchMessages(q="tide", channel=[channel])
    [message] = reply.messages
    assert (message.id, message.channel_id) == (int(sent["id"]), channel)
    assert (message.reactions[0].emoji, reply.HasField("cursor")) == ("wave", False)


def test_new_text_is_found_and_old_text_is_gone_at_once(http, account):
    channel, purged = f"{account}/c", f"{account}/purged"
    import_aged(http, [channel], [100], content="tide expired")
    http.send(purged, "tide purged")
    edited, deleted, _ = send_all(http, channel, ["tide edited", "tide deleted", "tide kept"])
    http.send(channel, "tide erased", author_id="leaver")
    assert len(found(http, "tide", account=account)) == 6

    def is_found(word):
        return texts_of(search(http, word, account=account)) != []

    http.call("PATCH", message_path(edited), {"content": "tide changed"})
    assert not is_found("edited")
    http.call("DELETE", message_path(deleted))
    assert not is_found("deleted")
    http.call("POST", channel_path(purged, "purge"), {"before": "2100-01-01T00:00:00Z"})
    assert not is_found("purged")
    set_rule(http, account=account, days=30)
    assert not is_found("expired")
    erase(http, user="leaver", account=account)
    assert not is_found("erased")

    http.send(f"{account}/new", "tide sent")
    import_aged(http, [channel], [5], content="tide imported")
    left = ["tide sent", "tide kept", "tide changed", "tide imported"]
    wait_to_find(http, left, "tide", account=account)
    assert found(http, "changed", account=account) == ["tide changed"]


def test_a_confined_token_finds_only_what_it_may_read(server, http, account):
    shared, private, foreign = f"{account}/shared", f"{account}/private", f"{account}-other/c"
    user = f"{account}-ann"
    for channel in [shared, private, foreign]:
        http.send(channel, f"tide {channel}")
    for channel in [shared, foreign]:
        http.call("PUT", channel_path(channel, f"members/{user}"))

    def channels_found(client, **fields):
        return [text.split()[1] for text in found(client, "tide", **fields)]

    service = server.http(headers=signed(account=account))
    assert channels_found(service) == [private, shared]
    assert channels_found(service, user=user) == [shared]

    ann = server.http(headers=signed(sub=user))
    assert channels_found(ann) == channels_found(ann, user=user) == [foreign, shared]
    assert channels_found(ann, channel=[shared, foreign]) == [foreign, shared]
    assert channels_found(ann, account=account) == [shared]

    ann_in_account = server.http(headers=signed(sub=user, account=account))
    assert channels_found(ann_in_account) == [shared]

    for client, fields in [
        (service, {"account": f"{account}-other"}),
        (service, {"channel": [shared, foreign]}),
        (ann, {"channel": [shared, private]}),
        (ann, {"channel": private, "user": user}),
        (ann, {"user": "bob"}),
        (ann_in_account, {"channel": foreign}),
    ]:
        assert refusal(client, "tide", **fields).startswith("permission_denied"), fields

    cursor = search(http, "tide", channel=[private, foreign], limit=1)["cursor"]
    assert channels_found(ann, cursor=cursor) == [shared]

    http.call("DELETE", channel_path(shared, f"members/{user}"))
    assert channels_found(ann) == [foreign]


def test_a_bad_request_names_its_field_and_bound(http):
    here = {"channel": "c"}
    for q, fields, problem in [
        ("tide", {}, "give channel, which may be repeated, account or user"),
        ("tide", here | {"account": "a"}, "channel doesn't go with account"),
        ("tide", {"channel": list(range(101))}, "channel may be given up to 100 times, got 101"),
        ("tide", {"account": "a/c"}, "before the first slash"),
        ("tide", {"user": ""}, "user"),
        ("x" * 1025, here, "q must be at most 1024 bytes, got 1025"),
        (b"\xff", here, "q must be valid UTF-8"),
        ("tide", here | {"limit": 101}, "limit must be 1 to 100, got 101"),
        ("tide", here | {"author_id": ""}, "author_id"),
        ("tide", here | {"before": "yesterday"}, "before must be a 64-bit message ID or a time"),
        ("tide", here | {"after": 1_700_000_000}, "looks like a Unix time in seconds"),
        ("tide", here | {"cursor": "AAAA"}, "cursor must come from the previous reply"),
    ]:
        code, _, message = refusal(http, q, **fields).partition(": ")
        assert (code, problem in message) == ("invalid_argument", True), message
