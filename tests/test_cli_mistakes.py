"""What the command line says of a mistake, and that the mistake changes nothing."""

import json

import pytest
from harness import ANY_PORTS, levee
from job_client import Jobs

FAILED, MISUSED = 1, 2


def complaint(done, status=MISUSED):
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    return done.stderr


def account_names(http):
    return [account["id"] for account in http.call("GET", "/v1/accounts")["accounts"]]


def test_jobs_lists_every_account_and_guesses_none(server, http):
    Jobs(http).enqueue(*({"account": name, "id": "x"} for name in ["acme", "default", "zeta"]))

    rows = server.cli("jobs").stdout.splitlines()
    assert [row.split()[-1] for row in rows] == ["acme", "default", "zeta"]
    assert server.cli("jobs", "--state", "dead").stdout == ""

    cut = server.cli("jobs", "--limit", 2, "--json")
    assert [job["account"] for job in json.loads(cut.stdout)["jobs"]] == ["acme", "default"]
    assert "raise --limit, or give --account" in cut.stderr

    for arguments in [["x"], ["x", "--cancel"], ["--redrive"]]:
        assert "give --account" in complaint(server.cli("jobs", *arguments, check=False))
    assert Jobs(http).counts() == {"ready": 1}


def test_a_misspelled_account_is_neither_created_nor_shown_as_real(server, http):
    Jobs(http).enqueue({"account": "acme"})
    advice = "there is no account 'acmee'; did you mean 'acme'?"

    for change in [["--pause"], ["--weight", 2], ["--concurrency", 1], ["--tier", "default"]]:
        assert advice in complaint(server.cli("accounts", "acmee", *change, check=False), FAILED)
    assert advice in complaint(server.cli("shards", "move", "acmee", 1, check=False), FAILED)

    for arguments in [[], ["x"], ["--redrive"]]:
        assert advice in server.cli("jobs", "--account", "acmee", *arguments, check=False).stderr
    assert "acmee (doesn't exist)" in server.cli("accounts", "acmee").stdout
    assert http.call("GET", "/v1/accounts/acmee")["unknown"] is True
    assert "unknown" not in http.call("GET", "/v1/accounts/acme")
    assert account_names(http) == ["acme"]

    assert "early (paused)" in server.cli("accounts", "early", "--pause", "--create").stdout
    server.cli("accounts", "early", "--resume")
    server.cli("accounts", "bare", "--create")
    server.cli("shards", "move", "placed", 1, "--create")
    assert account_names(http) == ["acme", "bare", "early", "placed"]


def test_a_shard_is_not_given_to_a_misspelled_pool(server):
    server.cli("shards", "create", "--pool", "video")

    refused = server.cli("shards", "update", 1, "--pool", "vidoe", check=False)
    assert "did you mean 'video'?" in complaint(refused, FAILED)
    assert "video" in server.cli("shards", "update", 1, "--pool", "video").stdout
    assert "audio" in server.cli("shards", "update", 1, "--pool", "audio", "--create").stdout


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("jbos", "`levee` has no command 'jbos'; did you mean 'jobs'?"),
        ("acount --pause", "did you mean 'accounts'?"),
        ("jbos --help", "did you mean 'jobs'?"),
        ("cutover", "did you mean 'migrate cutover'?"),
        ("xyzzy", "the commands are serve, send"),
        ("migrate resum", "`levee migrate` has no command 'resum'; did you mean 'resume'?"),
        ("shards drian 1", "did you mean 'drain'?"),
        ("jobs --acount a", "`levee jobs` has no flag '--acount'; did you mean '--account'?"),
        ("work --fucntion f -- cat", "did you mean '--function'?"),
        ("migrate resume --rat 5", "did you mean '--rate'?"),
        ("serve --cql-pasword=secret", "has no flag '--cql-pasword'; did you mean"),
        ("--json jobs", "put it after the command"),
        ("accounts acme pause", "did you mean '--pause'?"),
        ("send general hello there", "'there' is one argument too many"),
        ("send general", "CONTENT is required"),
        ("shards --data x create", "`shards create` has no flag '--data'"),
        ("jobs --cancel", "--cancel needs the ID"),
        ("jobs --limit 0", "--limit must be 1 to"),
        ("search", "QUERY is required"),
        ("search -h", "--help prints the help"),
        ("search a -b --chanel c", "did you mean '--channel'?"),
        ("search a --limit -1", "--limit must be 1 to 10000, got -1"),
        ("search a --account b/c", "--account must not contain a slash"),
        ("accounts --pause", "name the ACCOUNT"),
        ("enqueue", "give --function"),
        ("shards update 1", "give --pool or --reopen"),
        ("import x --timezone Mars", "--timezone must be"),
        ("import cql://127.0.0.1:1/chat", "--table is required"),
        ("completion csh", "must be bash or zsh"),
    ],
)
def test_misuse_is_explained_and_exits_with_2(arguments, advice):
    said = complaint(levee(*arguments.split(), check=False))

    assert advice in said
    assert "secret" not in said


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("hello", "column 1: 'hello' is not a JSON value: put text in double quotes. A shell"),
        ("{a: 1}", "column 2: expected a key in double quotes, got 'a'"),
        ("{'a': 1}", "column 2: strings and keys need straight double quotes"),
        ('{"é": NaN}', "column 7: JSON has no NaN: write null"),
        ('{"a": True}', "column 7: write true for True"),
        ('{"a": 1,\n "b": 2,\n}', "line 3, column 1: remove the comma before '}'"),
        ('{"a": 1 "b": 2}', "column 9: expected ',' or '}'"),
        ('{"a": 007}', "column 7: '007' is not a JSON number"),
        ('{"a": "C:\\dir"}', "column 10: a string has a bad escape"),
        ('{"a": "open}', "column 7: the string that starts here has no closing quote"),
        ('{"a": [1', "column 9: it is cut short: expected ',' or ']'"),
        ("{} // none", "column 4: JSON has no comments"),
    ],
)
def test_bad_json_in_a_flag_has_its_place_and_its_mend(data, text, advice):
    for *command, flag in [
        ["enqueue", "--function=f", "--payload"],
        ["send", "c", "x", "--metadata"],
    ]:
        said = complaint(levee(*command, flag, text, "--data", data, check=False))
        assert f"{flag}: malformed JSON at {advice}" in said
    assert not data.exists()


def test_bad_json_in_a_file_or_a_request_has_its_place_and_its_mend(server, http, tmp_path):
    def said_of(text, *command):
        (tmp_path / "file.json").write_text(text)
        done = server.cli(*command, tmp_path / "file.json", check=False)
        assert done.returncode == FAILED
        return done.stderr

    for text, advice in [
        ('{}\n{"payload": NaN}\n', "line 2: malformed JSON at column 13: JSON has no NaN"),
        ('[\n  {\n    "key": "k",\n  }\n]', "line 4, item 1: malformed JSON at column 3: remove"),
        ('[{}, {"key": k}]', "line 1, item 2: malformed JSON at column 9 of the item: 'k' is not"),
        ("[\n  {}, {},]", "line 2, column 10: the JSON is malformed"),
        ("[{},\n]", "remove the comma before ']'"),
    ]:
        assert advice in said_of(text, "enqueue", "--function", "f", "--file")
    assert account_names(http) == []

    good = '{"channel_id":"c","author_id":"u","content":"x","timestamp":"2024-01-01T00:00:00Z"}'
    said = said_of(good + '\n{"content": "x",}\n', "import")
    assert "line 2: malformed JSON at column 17 of the record: remove the comma" in said

    status, reply = http.request("POST", "/v1/jobs", b'{"jobs": [\n{"payload": NaN}]}')
    assert status == 400
    assert "malformed JSON at line 2, column 13: JSON has no NaN" in reply["error"]["message"]


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("threads", 5000, " must be 0 to 1024"),
        ("threads", "many", ": must be a whole number"),
        ("insecure", "maybe", " must be true or false"),
        ("memory", "lots", " must be a size"),
        ("log_level", "loud", " must be debug"),
        ("rebalance", "yes", " must be on, dry-run or off"),
        ("in_flight_mb", 1, " must be 48 to"),
        ("messages", "postgres://u:secret@db", ": a message store's URL must be"),
        ("messages", "cql://db/chat?bucket=1", ": bucket must be"),
        ("queue", "gold=redis://x", ": a queue's URL must be"),
        ("tokens", "read:secret", ": a token must be 16 to 512"),
        ("cql_password", "secret", " must be set together"),
        ("other_cql_timeout_ms", 0, " must be 1 to"),
        ("tls_cert", "cert.pem", " and --tls-key must be given together"),
    ],
)
def test_a_bad_setting_is_named_by_its_source(tmp_path, data, key, value, cause):
    config = tmp_path / "levee.toml"
    config.write_text(f"# Settings\n\n{key} = {json.dumps(value)}\n")
    serve = ["serve", "--data", data, *ANY_PORTS]

    from_file = complaint(levee(*serve, "--config", config, check=False))
    assert from_file.startswith(f"levee: {config}:3: ")
    assert key + cause in from_file

    variable = f"LEVEE_{key.upper()}"
    from_variable = complaint(levee(*serve, env={variable: str(value)}, check=False))
    assert variable + cause in from_variable

    assert "secret" not in from_file + from_variable
    assert not data.exists()


def test_mistakes_in_the_file_itself_have_their_line(server, tmp_path):
    config = tmp_path / "levee.toml"

    def said_of(line, status=MISUSED):
        config.write_text(f'data = "{tmp_path}/other"\n{line}\n')
        done = levee("serve", "--config", config, "--http", "127.0.0.1:0", check=False)
        return complaint(done, status)

    assert ":2: unknown setting 'treads'; did you mean 'threads'?" in said_of("treads = 2")
    assert ":2: unknown setting 'server'; the file has no sections" in said_of("[server]")
    assert ":2: threads takes one value" in said_of("threads = [1, 2]")
    assert ":2: grpc must be HOST:PORT" in said_of("grpc = 7481")
    assert f"(from grpc at {config}:2)" in said_of(f'grpc = "{server.grpc_address}"', FAILED)
