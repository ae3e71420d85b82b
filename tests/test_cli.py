"""`levee send`, `history` and `channels`."""

import json
import subprocess

import pytest
from harness import BINARY, levee


def test_send_history_and_channels_against_a_server_and_a_stopped_store(server, data):
    first = server.cli("send", "general", "hello", "--author", "u1").stdout.strip()
    options = ["--reply-to", first, "--metadata", '{"a":1}', "--json"]
    second = json.loads(server.cli("send", "general", "", *options).stdout)
    assert (second["reply_to"], second["metadata"]) == (first, {"a": 1})

    page = server.http().page("general")
    assert json.loads(server.cli("history", "general", "--json").stdout) == page
    assert server.cli("channels").stdout == "general\n"

    server.stop()
    shown = levee("history", "general", "--data", data, "--before", second["id"]).stdout
    assert shown == f"{page['messages'][1]['timestamp']} {first} <u1> hello\n"
    assert levee("channels", "--data", data, "--json").stdout == '{"channels":[{"id":"general"}]}\n'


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
    def cause(done):
        assert (done.returncode, done.stdout) == (1, "")
        return done.stderr

    assert "before must be" in cause(server.cli("history", "c", "--before", "soon", check=False))
    assert "no Levee store" in cause(
        levee("history", "c", "--data", tmp_path / "typo", check=False)
    )
    assert not (tmp_path / "typo").exists()

    server.stop()
    unreachable = cause(server.cli("channels", check=False))
    assert f"can't reach a Levee server at {server.grpc_address}" in unreachable
