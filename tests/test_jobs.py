"""The job queue of the real binary, over HTTP and gRPC."""

import base64
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import grpc
import pytest
from harness import ANY_PORTS, wait_until
from job_client import Jobs
from stock_grpc import StockClient


def test_a_job_from_enqueue_to_completion(http, jobs):
    payload = {"z": 2**63 + 1, "a": [None, "é\u0000"]}
    job = {"account": "a", "environment": "e", "key": "k", "id": "x/y", "priority": 3}
    assert jobs.enqueue({**job, "payload": payload}, job) == [
        {"id": "x/y", "duplicate": False},
        {"id": "x/y", "duplicate": True},
    ]
    assert jobs.enqueue({**job, "key": "other"})[0]["error"]["code"] == "failed_precondition"
    assert jobs.lease(functions=["g"]) == []

    (leased,) = jobs.lease(functions=["g", "f"], max_jobs=5)
    assert leased.items() >= (job | {"state": "leased", "attempt": 1, "payload": payload}).items()
    assert "lease" not in jobs.get("x%2Fy", "a")
    assert jobs.counts("a") == {"leased": 1}

    assert jobs.report("extend", leased, lease_ms=3_600_000) == {}
    assert jobs.get("x%2Fy", "a")["lease_expires_at"] > leased["lease_expires_at"]
    assert [jobs.report("complete", leased) for _ in range(2)] == [{}, {}]
    assert jobs.get("x%2Fy", "a")["state"] == "completed"
    assert http.metric('levee_jobs_total{event="completed"}') == 1


def test_payloads_come_back_as_they_were_given(jobs):
    binary = base64.b64encode(bytes(range(256)) * 4096).decode()
    given = [{}, {"payload": None}, {"payload": ""}, {"payload_base64": ""}]
    given.append({"payload_base64": binary})
    jobs.enqueue(*given)

    leased = jobs.lease(max_jobs=10)
    assert [{name: job[name] for name in job if "payload" in name} for job in leased] == given


def test_failing_releasing_redriving_and_cancelling(http, jobs):
    jobs.enqueue({"id": "x", "max_attempts": 2}, {"id": "later", "run_at": "2999-01-01T00:00:00Z"})
    assert jobs.report("release", jobs.lease()[0]) == {}

    (first,) = jobs.lease()
    assert jobs.report("fail", first, error="no luck", retry_in_ms=0) == {}
    assert jobs.report("complete", first)["error"]["code"] == "failed_precondition"
    assert jobs.report("fail", jobs.lease()[0], error="again") == {}
    assert jobs.counts() == {"scheduled": 1, "dead": 1}

    (dead,) = http.call("GET", "/v1/accounts/default/jobs", state="dead")["jobs"]
    assert (dead["id"], dead["attempt"], dead["last_error"]) == ("x", 2, "again")
    assert [each["id"] for each in http.call("GET", "/v1/accounts", has="dead")["accounts"]] == [
        "default"
    ]

    redrive = "/v1/accounts/default/jobs/redrive"
    assert http.call("POST", redrive, {"function": "g"}) == {"redriven": 0}
    assert http.call("POST", redrive, {"ids": ["x"]}) == {"redriven": 1}
    assert http.call("DELETE", "/v1/accounts/default/jobs/later")["state"] == "cancelled"
    assert jobs.counts() == {"ready": 1}


def test_a_cancelled_job_frees_its_id_at_once_and_its_slot_when_its_worker_is_told(http, jobs):
    http.call("PATCH", "/v1/accounts/default", {"concurrency": 1})
    jobs.enqueue({"id": "x", "payload": "old"})
    (old,) = jobs.lease(lease_ms=600_000)

    http.call("DELETE", "/v1/accounts/default/jobs/x")
    assert jobs.enqueue({"id": "x", "payload": "new"}) == [{"id": "x", "duplicate": False}]
    assert jobs.lease() == []

    assert "the job was cancelled" in jobs.report("extend", old)["error"]["message"]
    assert [job["payload"] for job in jobs.lease()] == ["new"]
    assert jobs.report("complete", old)["error"]["code"] == "failed_precondition"
    assert jobs.get("x")["state"] == "leased"


def test_a_worker_is_told_that_another_has_completed_its_job(jobs):
    jobs.enqueue({})
    (slow,) = jobs.lease(lease_ms=1)
    assert jobs.report("complete", jobs.lease(wait_ms=30_000)[0]) == {}

    for verdict in ["extend", "complete", "fail", "release"]:
        assert "expired" in jobs.report(verdict, slow)["error"]["message"]


def test_a_lease_from_another_queue_is_an_error(server, jobs, start_server, tmp_path):
    jobs.enqueue({})
    (job,) = jobs.lease(lease_ms=600_000)

    other = Jobs(start_server("--data", tmp_path / "other", *ANY_PORTS).http())
    for verdict in ["extend", "complete", "fail", "release"]:
        assert "another queue" in other.report(verdict, job)["error"]["message"]

    server.restart()
    assert [Jobs(server.http()).report("complete", job) for _ in range(2)] == [{}, {}]


def test_a_job_that_crashes_its_workers_backs_off(http, jobs):
    http.call("PATCH", "/v1/functions/f", {"defaults": {"backoff": {"initial_ms": 600_000}}})
    jobs.enqueue({"id": "x"})
    assert [jobs.lease(lease_ms=1, wait_ms=30_000)[0]["attempt"] for _ in range(2)] == [1, 2]

    wait_until(lambda: jobs.get("x")["attempt"] == 3)
    assert jobs.get("x")["state"] == "scheduled"


def test_lists_follow_their_cursors(http, jobs):
    ids = [item["id"] for item in jobs.enqueue(*({"key": "ab"[n % 2]} for n in range(25)))]

    path = "/v1/accounts/default/jobs"
    pages = [http.call("GET", path, key="a", limit=5)]
    while "cursor" in pages[-1]:
        pages.append(http.call("GET", path, key="a", limit=5, cursor=pages[-1]["cursor"]))
    assert [job["id"] for page in pages for job in page["jobs"]] == ids[::2]


def test_settings_are_inherited_overridden_and_cleared(http, jobs):
    own = "/v1/accounts/a/functions/f"
    rate = {"limit": 5, "period_ms": 1000}
    http.call("PATCH", "/v1/functions/f", {"defaults": {"concurrency": 1, "rate_limit": rate}})
    assert http.call("GET", own) == {
        "weight": 1,
        "concurrency": 1,
        "rate_limit": rate | {"burst": 5},
        "max_attempts": 5,
        "backoff": {"initial_ms": 1000, "max_ms": 3600000, "multiplier": 2, "jitter": 0.2},
        "paused": False,
    }

    jobs.enqueue(*[{"account": "a", "environment": "e"}] * 4)
    assert len(jobs.lease(max_jobs=9)) == 1
    assert http.call("PATCH", own, {"concurrency": 3}, environment="e")["concurrency"] == 3
    assert len(jobs.lease(max_jobs=9)) == 2
    assert http.call("PATCH", own, {"concurrency": None}, environment="e")["concurrency"] == 1

    cleared = http.call("PATCH", "/v1/functions/f", {"defaults": {"concurrency": None}})
    assert "concurrency" not in cleared["defaults"]
    assert "rate_limit" in cleared["defaults"]
    assert len(jobs.lease(max_jobs=9)) == 1

    assert http.call("PATCH", "/v1/accounts/a/environments/e", {"weight": 0.5}) == {"weight": 0.5}
    assert http.call("PATCH", "/v1/accounts/a", {"weight": 4, "paused": True}) == {
        "id": "a",
        "weight": 4,
        "paused": True,
        "tier": "default",
        "shard": "1",
        "counts": {"scheduled": 0, "ready": 0, "leased": 4, "dead": 0},
    }


def batch(**job):
    return {"jobs": [{"function": "f"}, {"function": "f", **job}]}


REFUSALS = [
    ("POST /v1/jobs", batch(function=""), "jobs[1]: function"),
    ("POST /v1/jobs", batch(key=""), "jobs[1]: key"),
    ("POST /v1/jobs", batch(id="x" * 257), "jobs[1]: id"),
    ("POST /v1/jobs", batch(account="a\u0000b"), "jobs[1]: account"),
    ("POST /v1/jobs", batch(priority=10), "priority must be 0 to 9, got 10"),
    ("POST /v1/jobs", batch(delay_ms=2**63 - 1), "delay_ms must be 0 to"),
    ("POST /v1/jobs", batch(delay_ms=1, run_at="2030-01-01T00:00:00Z"), "not both"),
    ("POST /v1/jobs", batch(payload=1, payload_base64=""), "not both"),
    ("POST /v1/jobs", batch(payload="x" * 2**20), "payload must be at most 1048576 bytes"),
    ("POST /v1/jobs", batch(max_attempts=0), "max_attempts must be 1 to"),
    ("POST /v1/jobs", {"jobs": [{"function": "f"}] * 1001}, "1000"),
    ("POST /v1/jobs/lease", {"max_jobs": 0}, "max_jobs must be 1 to 1000"),
    ("POST /v1/jobs/lease", {"wait_ms": -1}, "wait_ms must be 0 to"),
    ("POST /v1/jobs/complete", {"jobs": [{"lease": "nonsense"}]}, "jobs[0]: lease must be"),
    ("POST /v1/accounts/a/jobs/redrive", {"ids": []}, "ids must not be empty"),
    ("GET /v1/accounts/a/jobs?state=lost", None, "state must be one of"),
    ("GET /v1/accounts/a/jobs?cursor=%21", None, "cursor must come from"),
    ("PATCH /v1/accounts/a", {"tier": "gold"}, "no tier"),
    ("PATCH /v1/accounts/a", {"clear": ["weight"]}, "the fields are account, weight, concurrency"),
    ("PATCH /v1/accounts/a/functions/f", {"key_concurrency": 0}, "key_concurrency must be 1 to"),
    ("PATCH /v1/accounts/a/functions/f", {"rate_limit": {"limit": 1}}, "rate_limit.period_ms"),
    ("PATCH /v1/functions/f", {"defaults": {"backoff": {"jitter": 2}}}, "backoff.jitter"),
]


def test_bad_input_is_refused_by_name_and_writes_nothing(http):
    for request, body, cause in REFUSALS:
        status, reply = http.request(*request.split(), body)
        assert (status, cause in reply["error"]["message"]) == (400, True), reply

    assert http.request("POST", "/v1/jobs/lease", {"pool": "gpu"})[0] == 404
    assert http.request("GET", "/v1/accounts/a/jobs/x")[0] == 404
    assert http.call("GET", "/v1/accounts") == {"accounts": []}


def start_poll(server, http):
    """Gives the socket of a long poll that has looked for a job, and found none."""
    rounds = http.metric("levee_queue_transactions_total")
    host, port = server.http_address.split(":")
    body = b'{"wait_ms": 300000}'

    poll = socket.create_connection((host, int(port)), timeout=60)
    poll.sendall(
        b"POST /v1/jobs/lease HTTP/1.1\r\nHost: localhost\r\nContent-Length: 19\r\n\r\n" + body
    )
    wait_until(lambda: http.metric("levee_queue_transactions_total") > rounds)
    return poll


def test_an_enqueue_wakes_a_poll_and_a_stop_ends_one(server, http, jobs):
    with start_poll(server, http) as poll:
        jobs.enqueue({"id": "awaited"})
        assert b'"id":"awaited"' in poll.recv(10_000)

    with start_poll(server, http):
        server.stop()


def test_a_poll_whose_client_has_gone_takes_no_job(server, http, jobs):
    for _ in range(5):
        start_poll(server, http).close()
        jobs.enqueue({})

        (job,) = jobs.lease(wait_ms=10_000)
        assert job["attempt"] == 1
        jobs.report("complete", job)


def test_what_was_acknowledged_survives_a_kill(server):
    acknowledged = set()
    completed = set()
    enough = threading.Event()

    def churn(worker):
        jobs = Jobs(server.http())
        try:
            for number in range(1_000_000):
                batch = [{"id": f"{worker}-{number}-{n}", "key": str(n)} for n in range(3)]
                acknowledged.update(item["id"] for item in jobs.enqueue(*batch))
                for job in jobs.lease(lease_ms=1000):
                    if jobs.report("complete", job) == {}:
                        completed.add(job["id"])
                if number == 30:
                    enough.set()
        except (OSError, HTTPException):
            pass  # The server is gone.

    with ThreadPoolExecutor() as pool:
        workers = pool.map(churn, range(4))
        assert enough.wait(60)
        server.kill()
        list(workers)

    server.start()
    jobs = Jobs(server.http())
    wait_until(lambda: "leased" not in jobs.counts())
    waiting = set()
    while leased := jobs.lease(max_jobs=1000):
        waiting.update(job["id"] for job in leased)

    assert not waiting & completed
    assert all(jobs.get(job_id)["state"] == "completed" for job_id in acknowledged - waiting)


def test_grpc_has_the_same_operations(server):
    rpc = StockClient(server.grpc_address, "levee.v1.Jobs")
    accounts = StockClient(server.grpc_address, "levee.v1.Accounts")

    assert (
        accounts.UpdateAccount(account="a", settings={"concurrency": 1}).settings.concurrency == 1
    )
    rpc.EnqueueJobs(jobs=[{"function": "f", "account": "a", "payload": '{"n": 1}'}] * 2)
    (job,) = rpc.LeaseJobs(max_jobs=2).jobs
    assert json.loads(job.payload) == {"n": 1}

    accounts.UpdateAccount(account="a", settings={"clear": ["concurrency"]})
    assert len(rpc.LeaseJobs(max_jobs=2).jobs) == 1
    assert not rpc.CompleteJobs(jobs=[{"lease": job.lease}]).jobs[0].HasField("error")
    assert "is lost" in rpc.ExtendJobs(jobs=[{"lease": job.lease}]).jobs[0].error.message

    with pytest.raises(grpc.RpcError, match="payload"):
        rpc.EnqueueJobs(jobs=[{"function": "f", "payload": "{"}])
    with pytest.raises(grpc.RpcError, match="clear names"):
        accounts.UpdateAccount(account="a", settings={"clear": ["colour"]})

    rpc.channel.close()
    accounts.channel.close()
