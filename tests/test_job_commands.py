"""levee enqueue, jobs, accounts and work."""

import signal
import subprocess

import pytest
from harness import BINARY, Server, environment, levee, wait_until
from job_client import Jobs

# Says that it has started, and runs until it is told to end.
PATIENT = "touch started; while ! test -e done; do sleep 0.02; done"
STOPPABLE = f"trap 'touch stopped; exit 0' TERM; {PATIENT}"

# A worker extends its lease after a third of it, so this one outlasts a stall of four seconds.
KEPT_LEASE = ["--lease-ms", "6000"]
LOST_LEASE = ["--lease-ms", "3000"]


@pytest.fixture
def start_worker(server, tmp_path):
    """Starts `levee work` on a shell script, and waits until the script has started."""
    workers = []

    def start(script, *options):
        command = [BINARY, "work", "--server", server.grpc_address, "--function", "f", *options]
        workers.append(
            subprocess.Popen(
                [*command, "--", "sh", "-c", script],
                cwd=tmp_path,
                env=environment(),
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        wait_until((tmp_path / "started").exists)
        return workers[-1]

    yield start

    (tmp_path / "done").touch()
    for worker in workers:
        worker.terminate()
        worker.communicate(timeout=60)


def test_enqueue_list_cancel_and_redrive(server, jobs):
    server.cli("enqueue", "--function", "f", "--id", "x", "--key", "k", "--payload", '{"n": 1}')
    lines = b'{"id": "y"}\n\n{"id": "z", "function": "g", "delay_ms": 3600000}\n'
    assert server.cli("enqueue", "--function", "f", "--file", "-", stdin=lines).stdout == "y\nz\n"

    shown = server.cli_json("jobs", "x")
    assert (shown["key"], shown["payload"]) == ("k", {"n": 1})
    assert server.cli("jobs", "--state", "scheduled").stdout.split()[:2] == ["z", "scheduled"]
    assert "cancelled" in server.cli("jobs", "y", "--cancel").stdout

    jobs.report("fail", jobs.lease()[0], permanent=True, error="\x1b[2Jboom")
    listing = server.cli("jobs", "--state", "dead").stdout
    assert "boom" in listing
    assert "\x1b" not in listing

    accounts = server.cli("accounts", "--dead").stdout.splitlines()
    assert accounts[1].split() == ["1", "0", "0", "1", "1", "none", "1", "default"]
    assert server.cli("jobs", "--redrive", "--function", "f").stdout == "1 redriven\n"


def test_enqueue_says_which_jobs_were_duplicates(server):
    assert server.cli("enqueue", "--function", "f", "--id", "x").stderr == ""

    lines = b'{"id": "x"}\n{"id": "y"}\n'
    done = server.cli("enqueue", "--function", "f", "--file", "-", stdin=lines)
    assert done.stdout == "x\ny\n"
    assert done.stderr == "levee: job 'x' is a duplicate, so nothing was added\n"


def test_a_bad_line_is_named_with_what_was_enqueued_before_it(server, jobs):
    for bad, cause in [(b'{"colour": 1}', "unknown field"), (b'{"priority": 11}', "priority")]:
        lines = b"{}\n" * 1001 + bad
        done = server.cli("enqueue", "--function", "f", "--file", "-", stdin=lines, check=False)

        assert done.returncode == 1
        assert cause in done.stderr
        assert "line 1002" in done.stderr
        assert "first 1000 lines were enqueued" in done.stderr
    assert jobs.counts() == {"ready": 2000}


def test_accounts_sets_and_clears(server):
    def changed(*options):
        return server.cli_json("accounts", "a", *options)

    first = changed("--create", "--weight", "2.5", "--concurrency", "3", "--pause")
    assert (first["weight"], first["concurrency"], first["paused"]) == (2.5, 3, True)

    second = changed("--concurrency", "none", "--resume")
    assert (second["weight"], "concurrency" in second, second["paused"]) == (2.5, False, False)


def test_a_stopped_store_can_be_filled_and_worked_off(data):
    levee("enqueue", "--data", data, "--function", "f", "--payload", "[1]")
    worked = levee("work", "--data", data, "--function", "f", "--until-empty", "--", "cat")
    assert worked.stdout == "[1]"
    assert levee("jobs", "--data", data).stdout == ""


def test_work_completes_or_fails_by_exit_status(server, jobs):
    hostile = "$(exit 9); `x`"
    jobs.enqueue(
        {"id": "good", "key": hostile, "payload": 0}, {"id": "bad", "payload": 3, "max_attempts": 1}
    )
    script = 'echo "$LEVEE_JOB_ID $LEVEE_JOB_ATTEMPT $LEVEE_JOB_KEY $0"; exit "$(cat)"'
    done = server.cli("work", "--function", "f", "--until-empty", "--", "sh", "-c", script, "[a,b]")

    assert sorted(done.stdout.splitlines()) == ["bad 1  [a,b]", f"good 1 {hostile} [a,b]"]
    assert jobs.get("good")["state"] == "completed"
    assert (jobs.get("bad")["state"], jobs.get("bad")["last_error"]) == ("dead", "exit status 3")


def test_a_command_that_cannot_start_costs_no_attempt(server, jobs):
    jobs.enqueue({"id": "x"})
    done = server.cli("work", "--function", "f", "--", "/no/such/program", check=False)

    assert done.returncode == 1
    assert "can't run /no/such/program" in done.stderr
    assert (jobs.get("x")["state"], jobs.get("x")["attempt"]) == ("ready", 1)


def test_work_extends_its_lease_and_drains_on_sigterm(jobs, start_worker, tmp_path):
    jobs.enqueue({"id": "running", "payload": "x" * 500_000}, {"id": "waiting"})
    worker = start_worker(PATIENT, *KEPT_LEASE)

    worker.send_signal(signal.SIGTERM)
    assert "finishing" in worker.stderr.readline()
    expiries = set()
    wait_until(lambda: expiries.add(jobs.get("running")["lease_expires_at"]) or len(expiries) > 4)
    (tmp_path / "done").touch()

    assert worker.wait(60) == 0
    assert (jobs.get("running")["state"], jobs.get("running")["attempt"]) == ("completed", 1)
    assert jobs.get("waiting")["state"] == "ready"


def test_a_second_signal_gives_the_job_back(jobs, start_worker):
    jobs.enqueue({"id": "x"})
    worker = start_worker(PATIENT)

    worker.send_signal(signal.SIGINT)
    assert "finishing" in worker.stderr.readline()
    worker.send_signal(signal.SIGINT)

    assert worker.wait(60) == 0
    assert (jobs.get("x")["state"], jobs.get("x")["attempt"]) == ("ready", 1)


def test_a_worker_that_has_lost_its_lease_stops_its_command(jobs, start_worker, tmp_path):
    jobs.enqueue({"id": "x"})
    worker = start_worker(STOPPABLE, *LOST_LEASE)

    worker.send_signal(signal.SIGSTOP)
    (taken_over,) = jobs.lease(wait_ms=30_000)
    worker.send_signal(signal.SIGCONT)

    wait_until((tmp_path / "stopped").exists)
    assert jobs.report("fail", taken_over, permanent=True) == {}
    assert jobs.get("x")["state"] == "dead"


def test_cancelling_a_job_stops_its_command(http, jobs, start_worker, tmp_path):
    jobs.enqueue({"id": "x"})
    worker = start_worker(STOPPABLE, *KEPT_LEASE)
    http.call("DELETE", "/v1/accounts/default/jobs/x")

    wait_until((tmp_path / "stopped").exists)
    assert "the job was cancelled" in worker.stderr.readline()
    assert jobs.counts() == {}


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["dies", "hangs"])
def test_a_command_is_stopped_when_its_lease_runs_out_without_a_server(
    server, jobs, start_worker, tmp_path, fault
):
    jobs.enqueue({})
    worker = start_worker(STOPPABLE, *LOST_LEASE)

    server.process.send_signal(fault)
    try:
        wait_until((tmp_path / "stopped").exists)
    finally:
        server.kill()
    assert "its lease ran out" in worker.stderr.readline()


def test_killing_a_worker_kills_its_command_and_that_ones_children(jobs, start_worker):
    jobs.enqueue({"id": "x"})
    worker = start_worker(f"trap '' TERM; ({PATIENT}) & wait", *KEPT_LEASE)
    granted = jobs.get("x")["lease_expires_at"]
    wait_until(lambda: jobs.get("x")["lease_expires_at"] != granted)

    # They share the worker's standard output, which ends only when the last of them has.
    worker.kill()
    worker.communicate(timeout=30)


def test_a_worker_outlasts_a_restart_of_the_server(server, data, start_worker, tmp_path):
    Jobs(server.http()).enqueue({"id": "during"}, {"id": "after"})
    start_worker(PATIENT)

    server.kill()
    (tmp_path / "done").touch()
    again = Server("--data", data, "--http", "127.0.0.1:0", "--grpc", server.grpc_address)
    try:
        jobs = Jobs(again.http())
        wait_until(lambda: jobs.counts() == {})
        assert jobs.get("during")["attempt"] == 1
    finally:
        again.stop()


def test_a_redrive_runs_only_what_its_dry_run_counted(server, http):
    jobs = Jobs(http)

    def bury(*job_ids):
        jobs.enqueue(*[{"id": job_id} for job_id in job_ids])
        for job in jobs.lease(max_jobs=len(job_ids)):
            jobs.report("fail", job, permanent=True)

    bury("a", "b")
    preview = server.cli("jobs", "--redrive", "--dry-run").stdout
    assert preview.startswith("2 would be redriven")
    assert jobs.counts() == {"dead": 2}

    bury("c", "d", "e")
    bounds = preview.split("replace --dry-run with ")[1].split()
    assert server.cli("jobs", "--redrive", *bounds).stdout == "2 redriven\n"
    assert [jobs.get(job_id)["state"] for job_id in "abc"] == ["ready", "ready", "dead"]

    assert server.cli("jobs", "--redrive", "--limit", 1).stdout == "1 redriven\n"
    assert server.cli("jobs", "--redrive", "--died-before", "2020-01-01T00:00:00Z").stdout == (
        "0 redriven\n"
    )
    assert (
        "--state can't be" in server.cli("jobs", "--redrive", "--state=ready", check=False).stderr
    )
    assert http.request("POST", "/v1/accounts/default/jobs/redrive", {"limit": 0})[0] == 400
    assert jobs.counts() == {"ready": 3, "dead": 2}
