"""`levee erase`, `levee delete` and `levee purge`, and the export of one author."""

import hashlib
import json

from erasure_support import FAILED, channel_names, complaint, counts_of, texts_in
from harness import answering, channel_path
from job_client import Jobs


def test_erase_asks_and_then_shows_what_it_did(server, http):
    for channel in ["acme/general", "zeta/general"]:
        http.send(channel, "by ann", author_id="ann")
        http.send(channel, "by bob", author_id="bob")
    cursor = http.call("GET", channel_path("acme/general", "changes"))["cursor"]
    in_acme = ["erase", "--user", "ann", "--account", "acme", "--wait"]

    assert "add --yes to erase for good user 'ann' in account 'acme'" in complaint(server, *in_acme)
    declined = answering("n", server, *in_acme)
    assert (declined.returncode, "nothing was erased" in declined.stderr) == (FAILED, True)
    assert server.cli_json("erase") == {"erasures": []}

    done = answering("yes", server, *in_acme)
    assert "of user ann in account acme: done\nremoved: 1 message in 1 channel\n" in done.stdout
    assert texts_in(http, "acme/general") == ["by bob"]
    assert texts_in(http, "zeta/general") == ["by ann", "by bob"]
    feed = http.call("GET", channel_path("acme/general", "changes"), after=cursor)
    assert [change["type"] for change in feed["changes"]] == ["deleted"]

    started = server.cli_json("erase", "--channel", "zeta/general", "--yes")
    finished = server.cli_json("erase", started["id"], "--wait")
    assert (finished["state"], counts_of(finished)) == ("done", {"messages": 2, "channels": 1})
    assert channel_names(http) == ["acme/general"]

    newest, oldest = server.cli("erase").stdout.splitlines()[1:]
    assert newest.endswith("channel zeta/general")
    assert oldest.endswith(f"user sha256:{hashlib.sha256(b'ann').hexdigest()[:12]} in account acme")
    [of_ann] = server.cli_json("erase", "--list", "--user", "ann")["erasures"]
    assert of_ann["user"] == "ann"


def test_erase_refuses_mistakes(server, http):
    http.send("acme/general", "hello")
    Jobs(http).enqueue({"account": "batch"})

    for arguments, cause in [
        (["--yes"], "name what to erase"),
        (["--channel", "acme/general", "--user", "u1", "--yes"], "--channel doesn't go with"),
        (["--user", "", "--account", "acme", "--yes"], "--user"),
        (["--user", "u1", "--account", "", "--yes"], "--account"),
        (["--list", "--account", "acme", "--yes"], "--list goes only with"),
        ([1, "--user", "u1"], "goes only with --wait"),
    ]:
        assert cause in complaint(server, "erase", *arguments)

    for arguments, cause in [
        (["--channel", "acme/generl", "--yes"], "did you mean 'acme/general'?"),
        (["--account", "acmee", "--yes"], "did you mean 'acme'?"),
        (["--account", "bacth", "--user", "u1", "--yes"], "did you mean 'batch'?"),
        ([1], "there is no erasure 1"),
    ]:
        assert cause in complaint(server, "erase", *arguments, status=FAILED)
    assert server.cli_json("erase") == {"erasures": []}

    assert "'u2' had no message" in server.cli("erase", "--user", "u2", "--yes", "--wait").stderr
    assert "1 job" in server.cli("erase", "--account", "batch", "--yes", "--wait").stdout
    server.cli("erase", "--channel", "unlisted", "--yes", "--force", "--wait")
    assert channel_names(http) == ["acme/general"]


def test_delete_takes_all_of_its_messages_or_none(server, http):
    first, second, _ = (http.send("general", text)["id"] for text in "abc")

    assert "nothing was deleted" in complaint(server, "delete", "general", first, 5, status=FAILED)
    assert "did you mean 'general'?" in complaint(server, "delete", "generl", first, status=FAILED)
    assert "ID must be the number" in complaint(server, "delete", "general", "latest")
    assert texts_in(http, "general") == ["a", "b", "c"]

    assert server.cli("delete", "general", first, second, first).stdout == "2 deleted\n"
    assert texts_in(http, "general") == ["c"]


def test_purge_asks_and_needs_a_bound(server, http):
    _, second, _ = (http.send("general", text)["id"] for text in "abc")

    assert "give --before or --all" in complaint(server, "purge", "general", "--yes")
    assert "--before" in complaint(server, "purge", "general", "--before", "monday", "--yes")
    assert "add --yes to delete every message" in complaint(server, "purge", "general", "--all")
    assert "did you mean" in complaint(server, "purge", "generl", "--all", "--yes", status=FAILED)
    assert answering("", server, "purge", "general", "--all").returncode == FAILED
    assert texts_in(http, "general") == ["a", "b", "c"]

    assert second in answering("y", server, "purge", "general", "--before", second).stdout
    assert texts_in(http, "general") == ["b", "c"]
    server.cli("purge", "general", "--all", "--yes")
    assert channel_names(http) == []


def test_an_export_gives_one_authors_messages(server, http):
    for channel in ["acme/general", "zeta/general"]:
        for author in ["bob", "ann", "bob"]:
            http.send(channel, f"by {author}", author_id=author)

    path = channel_path("acme/general", "export")
    first = http.call("GET", path, author_id="ann", limit=1)
    rest = http.call("GET", path, author_id="ann", cursor=first["cursor"])
    assert (first["messages"], [each["content"] for each in rest["messages"]]) == ([], ["by ann"])
    assert http.request("GET", path, author_id="")[0] == 400

    def exported(*flags):
        lines = map(json.loads, server.cli("export", *flags).stdout.splitlines())
        return [(line["channel_id"], line["author_id"]) for line in lines]

    assert exported("--author", "ann") == [("acme/general", "ann"), ("zeta/general", "ann")]
    assert exported("--author", "ann", "--account", "zeta") == [("zeta/general", "ann")]
    assert "there is no message by 'anne'" in server.cli("export", "--author", "anne").stderr
    assert "--author" in complaint(server, "export", "--author", "")


def test_a_null_does_not_widen_an_erasure(http):
    for null, given in [("user", "account"), ("channel", "account"), ("account", "user")]:
        status, reply = http.request("POST", "/v1/erasures", {null: None, given: "spared"})
        assert status == 400
        assert f"{null} must not be null" in reply["error"]["message"]
    assert http.call("GET", "/v1/erasures") == {"erasures": []}


def test_a_channel_is_not_taken_for_an_account(http):
    status, reply = http.request("POST", "/v1/erasures", {"account": "acme/general"})
    assert (status, "give it as channel" in reply["error"]["message"]) == (400, True)
