"""Reactions, pins, threads, members and mentions through `levee import` and `levee export`."""

import json

import pytest
from harness import channel_path, levee
from import_support import (
    CHANNEL,
    OWNER,
    PACKINGS,
    Store,
    channel_of,
    chat,
    exported,
    posted,
    said,
    snowflake,
    write,
    write_folder,
)

DAY = "general/2024-01-01.json"
FIRST, SECOND, THIRD = (f"170415000{n}.000100" for n in range(3))


def as_lines(*lines):
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def counts_of(message):
    return [(each["emoji"], each["count"]) for each in message.get("reactions", [])]


def reactors(store):
    """By emoji, whatever the message."""
    users = {}
    for reaction in store.chat_records("reaction"):
        users.setdefault(reaction["emoji"], []).extend(reaction["users"])
    return users


def pins(store):
    """The contents, in the order in which they were pinned."""
    contents = {message["id"]: message["content"] for message in store.messages()}
    return [contents[pin["id"]] for pin in store.chat_records("pin")]


def members(store):
    return [member["id"] for member in store.chat_records("member")]


def reacted(users, count):
    """A Slack export of one message with one emoji."""
    reaction = {"name": "tada", "users": users, "count": count}
    return {DAY: [said(FIRST, "liked", reactions=[reaction])]}


@pytest.fixture(params=["embedded", "cql"])
def any_server(request):
    if request.param == "cql":
        return request.getfixturevalue("start_node")("node")
    return request.getfixturevalue("server")


def test_an_export_recreates_a_chat(any_server, tmp_path):
    http = any_server.http()
    http.call("PUT", channel_path("a", "members/early"))
    question = http.send("a", "question", mentions=["early"])["id"]
    answer = http.send("a", "answer", reply_to=question)["id"]
    for rest in [
        f"messages/{question}/reactions/wave/u2",
        f"messages/{question}/reactions/tada/u2",
        f"messages/{question}/reactions/wave/u1",
        f"pins/{answer}",
        f"pins/{question}",
        "members/late",
    ]:
        http.call("PUT", channel_path("a", rest))
    http.call("PATCH", "/v1/channels/a", {"metadata": {"topic": "t"}})
    http.call("PUT", channel_path("silent", "members/early"))

    export = any_server.cli("export").stdout
    lines = [json.loads(line) for line in export.splitlines()]
    in_a = [line for line in lines if line["channel_id"] == "a"]
    assert in_a[:2] == http.history("a")
    assert in_a[2:] == [
        {"channel_id": "a"} | record
        for record in [
            {"reaction": {"id": question, "emoji": "wave", "users": ["u1", "u2"]}},
            {"reaction": {"id": question, "emoji": "tada", "users": ["u2"]}},
            {"pin": {"id": answer}},
            {"pin": {"id": question}},
            {"member": {"id": "early"}},
            {"member": {"id": "late", "read_id": answer}},
            {"channel": {"metadata": {"topic": "t"}}},
        ]
    ]

    copy = Store(tmp_path / "copy")
    outcome = copy.attempt("-", stdin=export.encode())
    assert (outcome.counts, outcome.chat) == ({"added": 2}, {"chat_records": 8})
    assert copy.lines() == [*in_a, {"channel_id": "silent", "member": {"id": "early"}}]
    assert levee("check", "--data", copy.data).returncode == 0

    any_server.cli("import", "-", "--account", "acme", stdin=export.encode())
    moved = any_server.cli("export", "--channel", "acme/a").stdout.splitlines()
    assert list(map(json.loads, moved)) == [line | {"channel_id": "acme/a"} for line in in_a]

    by_author = any_server.cli("export", "--channel", "a", "--author", "u1").stdout.splitlines()
    assert list(map(json.loads, by_author)) == [
        *in_a[:2],
        {"channel_id": "a", "reaction": {"id": question, "emoji": "wave", "users": ["u1"]}},
    ]


def test_a_users_export_has_their_records_and_nobody_elses(server, http):
    sent = http.send("a", "by bob", author_id="bob")["id"]
    reactions = [f"messages/{sent}/reactions/{rest}" for rest in ["up/ann", "up/bob", "no/bob"]]
    for rest in [*reactions, f"pins/{sent}", "members/ann", "members/bob"]:
        http.call("PUT", channel_path("a", rest))
    http.call("PATCH", "/v1/channels/a", {"metadata": {"topic": "t"}})
    http.call("PUT", channel_path("silent", "members/ann"))

    lines = server.cli("export", "--author", "ann").stdout.splitlines()
    assert list(map(json.loads, lines)) == [
        {"channel_id": "a", "reaction": {"id": sent, "emoji": "up", "users": ["ann"]}},
        {"channel_id": "a", "member": {"id": "ann", "read_id": sent}},
        {"channel_id": "silent", "member": {"id": "ann"}},
    ]


def test_importing_again_undoes_nothing_that_was_done_here(server, http):
    kept, gone = (http.send("a", content)["id"] for content in ["kept", "gone"])
    removed = [f"messages/{kept}/reactions/wave/u1", f"pins/{kept}", "members/u1"]
    for rest in [*removed, f"messages/{gone}/reactions/wave/u1"]:
        http.call("PUT", channel_path("a", rest))
    http.call("PATCH", "/v1/channels/a", {"metadata": {"topic": "old"}})
    export = server.cli("export").stdout

    for rest in [*removed, f"messages/{gone}"]:
        http.call("DELETE", channel_path("a", rest))
    http.call("PATCH", "/v1/channels/a", {"metadata": {"topic": "new"}})
    before = server.cli("export").stdout

    repeat = server.cli("import", "-", stdin=export.encode())
    assert "4 taken, 1 skipped" in repeat.stdout
    assert f"there is no message {gone}" in repeat.stderr
    assert server.cli("export").stdout == before


def test_lists_longer_than_a_request_go_both_ways(store, tmp_path):
    users = [f"U{number:05}" for number in range(11_500)]
    index = [{"id": "C1", "name": "general", "members": users[:2500]}]
    store.add(write_folder(tmp_path / "export", reacted(users, 12_000) | {"channels.json": index}))

    assert counts_of(store.messages()[0]) == [("tada", 12_000)]
    assert reactors(store) == {"tada": users}
    assert members(store) == users[:2500]

    copy = Store(tmp_path / "copy")
    copy.add("-", stdin=as_lines(*store.lines()))
    assert copy.lines() == store.lines()


def test_bad_chat_lines_are_refused_and_the_good_ones_kept(store):
    bad = {
        "emoji": {"reaction": {"id": "1", "emoji": "", "users": ["u1"]}},
        "unnamed": {"reaction": {"id": "1", "emoji": "x", "unnamed": -1}},
        "unknown field 'name'": {"member": {"name": "u1"}},
        "metadata": {"channel": {"metadata": [1]}},
        "only one of": {"pin": {"id": "1"}, "member": {"id": "u2"}},
    }
    emojis = [{"reaction": {"id": "1", "emoji": f"e{n}", "users": ["u1"]}} for n in range(51)]
    message = {"id": "1", "author_id": "u1", "content": "last in the file"}
    lines = as_lines(*bad.values(), *emojis, {"pin": {"id": "2"}}, message)
    outcome = store.attempt("-", "--channel", "c", stdin=lines)

    assert (outcome.status, outcome.counts) == (1, {"added": 1, "refused": 6})
    assert outcome.chat == {"chat_records": 50, "chat_skipped": 1}
    reports = dict(text.split(": ", 2)[1:] for text in outcome.errors.splitlines()[:-1])
    for number, cause in enumerate(bad, start=1):
        assert cause in reports[f"line {number}"]
    assert "50" in reports["line 56"]
    assert counts_of(store.messages()[0]) == [(f"e{n}", 1) for n in range(50)]


SLACK = {
    "channels.json": [
        {
            "id": "C1",
            "name": "general",
            "members": ["U2", "U1"],
            "topic": {"value": "Releases", "creator": "U1", "last_set": 1704150000},
            "purpose": {"value": "", "creator": "", "last_set": 0},
            "pins": [
                {"id": FIRST, "type": "C", "created": 1704160002, "user": "U1"},
                {"id": THIRD, "type": "C", "created": 1704160001, "user": "U1"},
                {"id": "F0001", "type": "F", "created": 1704160003, "user": "U1"},
            ],
        },
        {"id": "C2", "name": "without-messages", "members": ["U3"]},
    ],
    DAY: [
        said(
            FIRST,
            "question",
            thread_ts=FIRST,
            reply_count=7,
            pinned_to=["C1"],
            reactions=[
                {"name": "wave::skin-tone-2", "users": ["U2", "U1"], "count": 2},
                {"name": "tada", "users": ["U2"], "count": 60},
            ],
        ),
        said(SECOND, "<@U2|two> <@U3> <@U2> <!here> <@ <@U4", thread_ts=FIRST),
        said(THIRD, "notice"),
    ],
}


@pytest.mark.parametrize("pack", PACKINGS)
def test_slack_brings_all_of_a_chat(store, tmp_path, pack):
    export = pack(tmp_path / "export", SLACK)
    assert store.attempt(export, "--account", "acme").chat == {"chat_records": 7}

    lines = store.lines()
    question, answer, notice = lines[:3]
    assert {line["channel_id"] for line in lines} == {"acme/general"}
    assert (question["reply_count"], question["last_reply_id"]) == (1, answer["id"])
    assert counts_of(question) == [("wave::skin-tone-2", 2), ("tada", 60)]
    assert question["metadata"]["reactions"] == SLACK[DAY][0]["reactions"]
    assert answer["mentions"] == ["U2", "U3"]
    assert reactors(store) == {"wave::skin-tone-2": ["U1", "U2"], "tada": ["U2"]}
    assert pins(store) == ["notice", "question"]
    assert store.chat_records("member") == [
        {"id": user, "read_id": notice["id"]} for user in ["U1", "U2"]
    ]
    assert store.chat_records("channel") == [{"metadata": {"topic": "Releases"}}]

    store.add(export, "--account", "acme")
    assert store.lines() == lines


def test_a_dry_run_counts_chat_records_and_writes_none(store, tmp_path):
    store.add(write_folder(tmp_path / "bare", {DAY: [said(FIRST, "question")]}))
    before = store.lines()

    outcome = store.attempt(write_folder(tmp_path / "export", SLACK), "--dry-run")
    assert outcome.chat == {"chat_records": 7}
    assert store.lines() == before


def test_slack_messages_say_that_they_are_pinned_where_no_list_does(store, tmp_path):
    day = [
        said(FIRST, "later", pinned_to=["C1"], pinned_info={"pinned_ts": 1704160000}),
        said(SECOND, "elsewhere", pinned_to=["C2"]),
        said(THIRD, "earlier", pinned_to=["C1"]),
    ]
    index = [{"id": "C1", "name": "general"}]
    store.add(write_folder(tmp_path / "export", {"channels.json": index, DAY: day}))

    assert pins(store) == ["earlier", "later"]


def test_a_workspace_that_is_left_out_adds_no_members(store, tmp_path):
    store.add(write_folder(tmp_path / "export", SLACK))
    before = store.lines()

    index = [{"id": "C9", "name": "general", "members": ["U9"]}]
    other = {"channels.json": index, DAY: [said("1704150009.000100", "other")]}
    assert store.attempt(write_folder(tmp_path / "other", other)).status == 1
    assert store.lines() == before


@pytest.mark.parametrize(
    ("earlier", "later", "count", "named"),
    [
        ((["U1"], 1), (["U2"], 1), 2, ["U1", "U2"]),
        ((["U1"], 5), (["U2"], 5), 5, ["U1"]),
        ((["U1"], 5), (["U2"], 8), 8, ["U1", "U2"]),
        (([], 2), (["U1", "U2"], 2), 2, []),
        ((["U1", "U2"], 2), ([], 2), 2, ["U1", "U2"]),
    ],
)
def test_a_later_export_counts_nobody_twice(store, tmp_path, earlier, later, count, named):
    store.add(write_folder(tmp_path / "earlier", reacted(*earlier)))
    store.add(write_folder(tmp_path / "later", reacted(*later)))

    assert counts_of(store.messages()[0]) == [("tada", count)]
    assert reactors(store) == {"tada": named}


def test_of_two_exports_in_one_import_the_higher_count_wins(store, tmp_path):
    earlier = write_folder(tmp_path / "earlier", reacted(["U1"], 3))
    later = write_folder(tmp_path / "later", reacted(["U2"], 4))

    assert store.add(earlier, later) == {"added": 1, "already_there": 1}
    assert counts_of(store.messages()[0]) == [("tada", 4)]


def test_another_services_reactions_past_a_limit_earn_only_a_warning(store, tmp_path):
    reactions = [{"name": f"e{n}", "users": ["U1"], "count": 1} for n in range(60)]
    mentions = " ".join(f"<@U{n}>" for n in range(120))
    day = [said(FIRST, mentions, reactions=[{"count": 1}, None, *reactions])]
    outcome = store.attempt(write_folder(tmp_path / "export", {DAY: day}))

    assert (outcome.status, outcome.counts) == (0, {"added": 1})
    assert outcome.errors.count("warning") == 1
    [message] = store.messages()
    assert (len(message["reactions"]), len(message["mentions"])) == (50, 100)


LIKED = exported(
    "2023-03-04T10:00:00+00:00",
    "liked",
    isPinned=True,
    mentions=[{"id": "500000000000000002", "name": "user2"}],
    reactions=[
        {
            "emoji": {"id": "", "name": "👍", "code": "thumbsup"},
            "count": 1,
            "users": [{"id": OWNER}],
        },
        {"emoji": {"id": "800000000000000001", "name": "party"}, "count": 3},
    ],
)
LIKED_TABLE = (
    "AuthorID,Author,Date,Content,Attachments,Reactions\n"
    f'{OWNER},user1,{LIKED["timestamp"]},liked,,"👍 (1),party (3)"\n'
)


def test_discord_brings_reactions_pins_mentions_and_the_topic(store, tmp_path):
    reply = exported(
        "2023-03-04T11:00:00+00:00", "reply", isPinned=False, reference={"messageId": LIKED["id"]}
    )
    export = channel_of(LIKED, reply)
    export["channel"]["topic"] = "Releases"
    store.add(write(tmp_path / "a.json", export))

    liked = store.messages()[0]
    assert counts_of(liked) == [("👍", 1), ("party", 3)]
    assert (liked["reply_count"], liked["mentions"]) == (1, ["500000000000000002"])
    assert reactors(store) == {"👍": [OWNER], "party": []}
    assert pins(store) == ["liked"]
    assert store.chat_records("channel") == [{"metadata": {"topic": "Releases"}}]


@pytest.mark.parametrize("imports", ["csv", "csv json", "json csv", "csv+json"])
def test_discords_two_forms_give_the_same_counts(store, tmp_path, imports):
    forms = {
        "csv": write(tmp_path / f"a [{CHANNEL}].csv", LIKED_TABLE),
        "json": write(tmp_path / "a.json", channel_of(LIKED)),
    }
    for names in imports.split():
        store.add(*(forms[name] for name in names.split("+")))

    [message] = store.messages()
    assert counts_of(message) == [("👍", 1), ("party", 3)]
    assert message.get("pinned", False) == ("json" in imports)


def test_discords_package_brings_recipients_and_mentions(store, tmp_path):
    sent = {"ID": snowflake("2023-03-04T10:00:00+00:00"), "Timestamp": "2023-03-04 10:00:00"}
    package = {
        "Account/user.json": {"id": OWNER},
        f"Messages/c{CHANNEL}/channel.json": {"id": CHANNEL, "recipients": [OWNER, "6"]},
        f"Messages/c{CHANNEL}/messages.json": [sent | {"Contents": "<@!6> <@7> <@&8>"}],
    }
    store.add(write_folder(tmp_path / "package", package))

    assert members(store) == [OWNER, "6"]
    assert store.column("mentions") == [["6", "7"]]


def pinning(number, pinned):
    return posted(number, "", number, type="service", action="pin_message", message_id=pinned)


def test_telegram_brings_reactions_pins_and_mentions(store, tmp_path):
    reactions = [
        {"type": "emoji", "count": 4, "emoji": "👍", "recent": [{"from_id": "user22"}]},
        {"type": "custom_emoji", "count": 1, "document_id": "stickers/sticker.webp"},
        {"type": "custom_emoji", "count": 2, "document_id": ""},
        {"type": "paid", "count": 9},
    ]
    named = [
        {"type": "mention_name", "text": "Two", "user_id": 22},
        {"type": "mention", "text": " @three"},
    ]
    store.add(write(tmp_path / "a.json", chat(7, posted(1, "earlier import"))))
    later = chat(
        7, posted(2, named, 2, reactions=reactions), pinning(3, 2), pinning(4, 1), pinning(5, 99)
    )
    store.add(write(tmp_path / "b.json", later))

    message = store.messages()[1]
    assert counts_of(message) == [("👍", 4), ("custom_emoji", 3), ("paid", 9)]
    assert message["mentions"] == ["user22"]
    assert reactors(store)["👍"] == ["user22"]
    assert pins(store) == ["Two @three", "earlier import"]
    assert (store.replies(), members(store)) == ({}, [])


def test_the_members_of_a_private_telegram_chat_are_those_who_wrote(store, tmp_path):
    private = chat(22, posted(1, "hi"), posted(2, "hello", 1, from_id="user22"))
    store.add(write(tmp_path / "a.json", private | {"type": "personal_chat"}))

    assert members(store) == ["user11", "user22"]
