"""levee functions and schedules, and the flags for jobs' options, results and bulk cancels."""

import subprocess

from harness import BINARY, TIMEOUT_SECONDS, answering, environment, wait_until


def work(server, script, *options):
    return server.cli(
        "work", "--function", "f", "--until-empty", *options, "--", "sh", "-c", script
    )


def test_jobs_are_enqueued_with_options_changed_and_awaited(server, jobs):
    enqueue = ["enqueue", "--function", "f"]
    server.cli(*enqueue, "--id", "a", "--timeout-ms", 600_000, "--delay-ms", 3_600_000)
    server.cli(*enqueue, "--id", "b", "--after", "a", "--expires-at", "2999-01-01T00:00:00Z")
    debounce = ["--debounce-key", "k", "--debounce-ms", 3_600_000]
    [debounced] = {server.cli(*enqueue, *debounce).stdout.strip() for _ in range(2)}
    assert jobs.get(debounced)["debounce_key"] == "k"
    assert "debounce key: k" in server.cli("jobs", debounced).stdout

    assert jobs.get("b")["expires_at"].startswith("2999")
    assert "waits for 1 of: a" in server.cli("jobs", "b").stdout
    assert server.cli("jobs", "--state", "blocked").stdout.split()[:2] == ["b", "blocked"]
    limited = server.cli("accounts", "default", "--max-backlog", 9).stdout
    assert "default (1 blocked) (max backlog 9)" in limited
    assert "max_backlog" not in server.cli_json("accounts", "default", "--max-backlog", "none")

    unfinished = server.cli("jobs", "a", "--wait-ms", 1, check=False)
    assert (unfinished.returncode, "it is scheduled" in unfinished.stderr) == (1, True)

    changed = server.cli_json("jobs", "a", "--delay-ms", 0, "--priority", 4, "--payload", "[1]")
    assert (changed["priority"], changed["timeout_ms"]) == (4, 600_000)
    work(server, "cat", "--result")
    assert "result: [1]\n" in server.cli("jobs", "a", "--wait-ms", 50_000).stdout


def test_a_bulk_cancel_takes_a_limit_and_a_dry_run(server, jobs):
    jobs.enqueue({}, {}, {}, {})
    cancel_all = ["jobs", "--cancel", "--all"]
    assert server.cli(*cancel_all, "--dry-run").stdout == "4 would be cancelled\n"
    assert server.cli(*cancel_all, "--dry-run", "--limit", 3).stdout == "3 would be cancelled\n"
    assert jobs.counts() == {"ready": 4}

    assert server.cli(*cancel_all, "--limit", 1, "--yes").stdout == "1 cancelled\n"
    assert answering("y", server, *cancel_all, "--limit", 2).stdout == "2 cancelled\n"
    assert jobs.counts() == {"ready": 1}


def test_a_bulk_cancel_asks_first(server, jobs):
    jobs.enqueue({"id": "x"}, {"id": "y"}, {"key": "k"}, {})
    for arguments, cause in [
        (["--cancel"], "--all"),
        (["--cancel", "--all"], "--yes"),
        (["--cancel", "--all", "--key", "k", "--yes"], "--all doesn't go with"),
        (["--cancel", "--all", "--yes", "--priority", 1], "need the ID"),
        (["--all"], "go with --cancel"),
        (["x", "--cancel", "--dry-run"], "--dry-run goes with"),
    ]:
        done = server.cli("jobs", *arguments, check=False)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr

    declined = answering("", server, "jobs", "--cancel", "--key", "k")
    assert (declined.returncode, "with key 'k'" in declined.stderr) == (1, True)
    assert "Cancel 1 job of" in declined.stderr
    assert jobs.counts() == {"ready": 4}

    assert answering("y", server, "jobs", "--cancel", "--key", "k").stdout == "1 cancelled\n"
    assert server.cli("jobs", "--cancel", "--id", "x", "--id", "y").stdout == "2 cancelled\n"
    assert server.cli_json("jobs", "--cancel", "--all", "--yes") == {"cancelled": 1}


def test_functions_counts_jobs_and_sets_limits(server, jobs):
    jobs.enqueue({"account": "a"}, {"account": "b"}, {"account": "b", "function": "g"})
    rows = [line.split() for line in server.cli("functions").stdout.splitlines()[1:]]
    assert [(row[1], row[-1]) for row in rows] == [("2", "f"), ("1", "g")]
    assert len(server.cli_json("functions", "--account", "a")["functions"]) == 1

    limits = ["--concurrency", 10, "--rate-limit", 5, "--timeout-ms", 700, "--pause"]
    shared = server.cli_json("functions", "f", *limits)
    assert (shared["concurrency"], shared["paused"]) == (10, True)
    assert shared["rate_limit"] == {"limit": 5, "period_ms": 1000, "burst": 5}
    assert "5 in 1000 ms" in server.cli("functions", "f").stdout

    own = server.cli_json("functions", "f", "--account", "a", "--concurrency", 2)
    assert (own["concurrency"], own["timeout_ms"]) == (2, 700)
    cleared = server.cli_json("functions", "f", "--concurrency", "none", "--rate-limit", "none")
    assert cleared.keys() == {"paused", "defaults"}


def test_functions_refuses_to_change_a_misspelled_function(server, jobs):
    jobs.enqueue({"account": "a", "function": "resize"})
    for whose in [[], ["--account", "a"]]:
        refused = server.cli("functions", "resise", "--pause", *whose, check=False)
        assert (refused.returncode, "did you mean 'resize'?" in refused.stderr) == (1, True)

    assert server.cli_json("functions", "crop", "--pause", "--create")["paused"]
    assert not server.cli_json("functions", "crop", "--resume")["paused"]


def test_schedules_adds_changes_and_deletes(server):
    daily = ["schedules", "daily", "--account", "acme"]
    timing = ["--cron", "0 9 * * *", "--timezone", "Asia/Tokyo", "--missed", "skip"]
    added = server.cli_json(*daily, *timing, "--function", "f", "--payload", "[1]", "--create")
    shown = server.cli(*daily, "--from", "2030-01-01T12:00:00Z").stdout
    assert "next: 2030-01-02T00:00:00.000Z" in shown

    paused = server.cli_json(*daily, "--pause")
    assert all(paused[kept] == added[kept] for kept in ["cron", "timezone", "missed", "job"])
    assert "paused" in server.cli("schedules").stdout
    assert "cron" not in server.cli_json(*daily, "--every-ms", 3_600_000)

    server.cli(*daily, "--delete")
    missing = server.cli(*daily, "--resume", check=False)
    assert (missing.returncode, "To add it" in missing.stderr) == (1, True)
    assert server.cli_json("schedules") == {"schedules": []}


def test_work_keeps_output_as_the_result(server, jobs):
    scripts = {
        "json": """echo '{"n": 1}'""",
        "text": "echo 'two\nlines'",
        "silent": "true",
        "binary": r"printf '\377'",
        "large": "head -c 1048577 /dev/zero",
    }
    jobs.enqueue(*({"id": name} for name in scripts))
    cases = "".join(f"{name}) {script};; " for name, script in scripts.items())

    # The output is passed on too, and is not text.
    options = ["--server", server.grpc_address, "--function", "f", "--until-empty", "--result"]
    command = [BINARY, "work", *options, "--", "sh", "-c", f"case $LEVEE_JOB_ID in {cases}esac"]
    output = subprocess.check_output(command, env=environment(), timeout=TIMEOUT_SECONDS)
    assert b"two\nlines\n\xff" in output

    results = [jobs.get(name).get("result") for name in ["json", "text", "silent"]]
    assert results == [{"n": 1}, "two\nlines", None]
    for name, cause in [("binary", "UTF-8"), ("large", "at most 1048576 bytes")]:
        assert (jobs.get(name)["state"], cause in jobs.get(name)["last_error"]) == ("dead", True)


def test_work_records_the_end_of_standard_error(server, jobs):
    jobs.enqueue({"id": "x", "max_attempts": 1})
    done = work(server, "{ echo first; yes é | head -n 50000; echo the cause; } >&2; exit 3")

    error = jobs.get("x")["last_error"]
    assert error.startswith("exit status 3: é\n")
    assert error.endswith("é\nthe cause")
    assert "first\n" + "é\n" * 50_000 in done.stderr


def test_work_stops_a_command_at_its_timeout(server, jobs):
    for job, options in [
        ({"id": "workers"}, ["--timeout", "100ms"]),
        ({"id": "own", "timeout_ms": 100}, ["--timeout", "3600"]),
    ]:
        jobs.enqueue(job | {"max_attempts": 1})
        work(server, "exec sleep 600", "--lease-ms", 3_600_000, *options)
        wait_until(lambda job=job: jobs.get(job["id"])["state"] == "dead")
        assert jobs.get(job["id"])["last_error"] == "timed out after 100 ms"

    refused = server.cli("work", "--function", "f", "--timeout", "soon", "--", "true", check=False)
    assert (refused.returncode, "--timeout must be" in refused.stderr) == (2, True)


def test_work_reports_standard_error_before_a_jobs_own_timeout(server, jobs):
    # After a stall, the server fails the job first. So this tries until the worker is in time.
    def error_of_an_attempt():
        [job] = jobs.enqueue({"timeout_ms": 2000, "max_attempts": 1})
        work(server, "echo stuck >&2; exec sleep 600")
        return jobs.get(job["id"]).get("last_error")

    wait_until(lambda: error_of_an_attempt() == "timed out after 2000 ms: stuck")


def test_work_hands_progress_to_the_next_attempt(server, http, jobs):
    http.call("PATCH", "/v1/functions/f", {"defaults": {"backoff": {"initial_ms": 0}}})
    jobs.enqueue({"id": "x"})
    script = """
        test -s $LEVEE_JOB_PROGRESS_FILE && exec cat $LEVEE_JOB_PROGRESS_FILE
        echo '{"step": 2}' > $LEVEE_JOB_PROGRESS_FILE
        exit 1
    """
    wait_until(lambda: work(server, script, "--result") and jobs.counts() == {})
    assert (jobs.get("x")["attempt"], jobs.get("x")["result"]) == (2, {"step": 2})
