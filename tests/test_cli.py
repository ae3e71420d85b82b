"""`levee send`, `history` and `channels`, and what `levee work` says of a job's message."""

import json
import subprocess

import pytest
from harness import BINARY, channel_path, levee, wait_until
from job_client import Jobs


def test_send_history_and_channels_against_a_server_and_a_stopped_store(server, data):
    first = server.cli("send", "general", "hello", "--author", "u1").stdout.strip()
    options = ["--reply-to", first, "--metadata", '{"a":1}', "--json"]
    second = json.loads(server.cli("send", "general", "", *options).stdout)
    assert (second["reply_to"], second["metadata"]) == (first, {"a": 1})

    page = server.http().page("general")
    assert server.cli_json("history", "general") == page
    assert server.cli("channels").stdout == "general\n"

    server.stop()
    shown = levee("history", "general", "--data", data, "--before", second["id"]).stdout
    assert shown == f"{page['messages'][1]['timestamp']} {first} <u1> hello (1 reply)\n"
    assert levee("channels", "--data", data, "--json").stdout == '{"channels":[{"id":"general"}]}\n'


def test_history_shows_threads_reactions_pins_and_mentions(server, http, data):
    parent = server.cli(
        "send", "c", "who?", "--mention", "bob", "--mention", "[a,b]"
    ).stdout.strip()
    for text in ["me", "me too"]:
        http.send("c", text, reply_to=parent)
    for reaction in ["eyes/bob", "tada/bob", "eyes/cy"]:
        http.call("PUT", channel_path("c", f"messages/{parent}/reactions/{reaction}"))
    http.call("PUT", channel_path("c", f"pins/{parent}"))
    server.stop()

    def texts(*options):
        lines = levee("history", "c", "--data", data, *options).stdout.splitlines()
        return [line.split("> ", 1)[1] for line in lines]

    question = "who? (pinned) (2 replies) (reactions: eyes 2, tada 1) (mentions: bob, [a,b])"
    assert texts() == [question, "me", "me too"]
    assert texts("--no-replies") == [question]
    assert texts("--thread", parent) == ["me", "me too"]
    assert texts("--thread", parent, "--limit", 1) == ["me too"]

    both = levee("history", "c", "--data", data, "--thread", parent, "--no-replies", check=False)
    assert both.returncode == 2


def test_channels_of_one_account(server, http):
    for channel in ["acme/b", "acme/a", "acme2/a", "general"]:
        http.send(channel, "hello")

    assert server.cli("channels", "--account", "acme").stdout == "acme/a\nacme/b\n"
    assert server.cli("channels", "--account", "default").stdout == "general\n"
    assert server.cli("channels", "--account", "nobody").stdout == ""


def test_work_names_the_messages_of_a_job(server, http):
    job = {"function": "f"}
    first, second = http.send("c", "one", jobs=[job])["id"], http.send("c", "two")["id"]
    deletion = {"ids": [first, second], "jobs": [job]}
    http.call("POST", channel_path("c", "messages/bulk-delete"), deletion)
    Jobs(http).enqueue(job)
    wait_until(lambda: Jobs(http).counts() == {"ready": 3})

    script = 'echo "$LEVEE_JOB_CHANNEL:$LEVEE_JOB_MESSAGE_IDS"'
    done = server.cli("work", "--function", "f", "--until-empty", "--", "sh", "-c", script)
    assert sorted(done.stdout.splitlines()) == [":", f"c:{first}", f"c:{first} {second}"]


def test_arguments_in_brackets_stay_as_typed(server):
    server.cli("send", "[a,b]", "[c, d]")

    assert json.loads(server.cli("export", "--channel", "[a,b]").stdout)["content"] == "[c, d]"
    assert "[x,y]: can't read it" in server.cli("import", "[x,y]", check=False).stderr


def test_text_with_a_dash_is_never_taken_for_a_call_for_help(server):
    assert server.cli("send", "c", "-hello", check=False).returncode == 2

    server.cli("send", "--", "c", "-hello")
    assert server.http().history("c")[0]["content"] == "-hello"


@pytest.mark.parametrize("size", [1, 100_000])
def test_output_that_cannot_be_written_is_a_failure(server, size):
    server.http().send("c", "x" * size)

    with open("/dev/full", "w") as full:
        command = [BINARY, "history", "c", "--server", server.grpc_address]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert "No space left" in done.stderr


def test_history_shows_control_characters_as_text(server):
    server.http().send("c", "\x1b[2Jfake\nline")

    assert server.cli("history", "c").stdout.endswith("\\x1b[2Jfake\\nline\n")


def test_failures_name_their_cause_and_exit_non_zero(server, tmp_path):
    def cause(done, status=1):
        assert (done.returncode, done.stdout) == (status, "")
        return done.stderr

    assert "before must be" in cause(server.cli("history", "c", "--before", "soon", check=False), 2)
    assert "no Levee store" in cause(
        levee("history", "c", "--data", tmp_path / "typo", check=False)
    )
    assert not (tmp_path / "typo").exists()

    server.stop()
    unreachable = cause(server.cli("channels", check=False))
    assert f"can't reach a Levee server at {server.grpc_address}" in unreachable
