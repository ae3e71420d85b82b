"""Timeouts, expiry, debounce, dependencies, results, schedules and shared limits.

Most tests share one server, each with an account and a function of its own.
"""

import itertools
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from access_support import WITH_TOKENS, bearer
from harness import ANY_PORTS, Server, levee, wait_until
from job_client import Jobs
from stock_grpc import StockClient

HOUR_MS = 3_600_000
NAMES = (f"t{number}" for number in itertools.count())


class Tenant(Jobs):
    """An account whose jobs are of a function with the same name."""

    def __init__(self, server):
        super().__init__(server.http())
        self.name = next(NAMES)
        self.path = f"/v1/accounts/{self.name}"

    def enqueue(self, *jobs):
        return super().enqueue(*({"account": self.name, "function": self.name} | j for j in jobs))

    def lease(self, **fields):
        return super().lease(**{"functions": [self.name], "lease_ms": HOUR_MS} | fields)

    def get(self, job_id, **query):
        return self.http.call("GET", f"{self.path}/jobs/{job_id}", **query)

    def counts(self):
        return super().counts(self.name)

    def call(self, method, rest="", body=None, **query):
        return self.http.call(method, self.path + rest, body, **query)


def refusal(http, method, path, body=None, **query):
    status, reply = http.request(method, path, body, **query)
    assert status == 400, reply
    return reply["error"]["message"]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    data = tmp_path_factory.mktemp("shared") / "data"
    server = Server("--data", data, *ANY_PORTS)
    try:
        yield server
        server.stop()
    finally:
        server.kill()
    levee("check", "--data", data)


@pytest.fixture
def tenant(shared):
    return Tenant(shared)


def test_an_attempt_times_out_and_an_unstarted_job_expires(tenant):
    tenant.call("PATCH", f"/functions/{tenant.name}", {"timeout_ms": HOUR_MS})
    tenant.enqueue(
        {"id": "slow", "timeout_ms": 50, "max_attempts": 1},
        {"id": "stale", "expires_at": "2020-01-01T00:00:00Z"},
        {"id": "plain"},
    )
    leased = {job["id"]: job for job in tenant.lease(max_jobs=5)}
    assert {id_: job["timeout_ms"] for id_, job in leased.items()} == {"slow": 50, "plain": HOUR_MS}

    slow, stale = (tenant.get(id_, wait_ms=50_000) for id_ in ["slow", "stale"])
    assert (slow["state"], slow["last_error"]) == ("dead", "timed out after 50 ms")
    assert (stale["state"], stale["last_error"]) == ("dead", "expired before it started")
    assert tenant.report("extend", leased["slow"])["error"]["code"] == "failed_precondition"


def test_the_last_debounced_payload_runs_and_a_started_job_is_left_alone(tenant):
    def event(number):
        debounce = {"key": "doc", "period_ms": HOUR_MS}
        return tenant.enqueue({"payload": number, "debounce": debounce})[0]

    first = event(1)
    assert event(2) == first | {"debounced": True}
    assert tenant.counts() == {"scheduled": 1}

    tenant.call("PATCH", f"/jobs/{first['id']}", {"delay_ms": 0})
    assert [job["payload"] for job in tenant.lease(max_jobs=5, wait_ms=50_000)] == [2]
    assert event(3)["id"] != first["id"]


def test_progress_reaches_the_next_attempt_and_a_waiter_gets_the_result(shared, tenant):
    [added] = tenant.enqueue({})
    [job] = tenant.lease()
    assert tenant.report("extend", job, lease_ms=HOUR_MS, progress={"step": 1}) == {}
    assert tenant.get(added["id"], wait_ms=1)["progress"] == {"step": 1}

    for step, (verdict, fields) in enumerate([("release", {}), ("fail", {"retry_in_ms": 0})], 2):
        assert tenant.report(verdict, job, progress={"step": step}, **fields) == {}
        [job] = tenant.lease(wait_ms=50_000)
        assert job["progress"] == {"step": step}

    result = {"n": 2**63 + 1, "text": "x" * 500_000}
    with ThreadPoolExecutor() as pool:
        path = f"{tenant.path}/jobs/{added['id']}"
        waiting = pool.submit(shared.http().call, "GET", path, wait_ms=50_000)
        assert tenant.report("complete", job, result=result) == {}
        assert (waiting.result()["state"], waiting.result()["result"]) == ("completed", result)
    assert tenant.get(added["id"])["result"] == result


def test_a_completion_enqueues_all_of_its_jobs_or_none(tenant):
    tenant.enqueue({})
    [job] = tenant.lease()
    following = {"function": tenant.name, "id": "next"}

    refused = tenant.report("complete", job, enqueue=[following, {"function": "g", "after": ["?"]}])
    assert refused["error"]["code"] == "not_found"
    assert tenant.counts() == {"leased": 1}

    assert [tenant.report("complete", job, enqueue=[following]) for _ in range(2)] == [{}, {}]
    assert [(each["account"], each["id"]) for each in tenant.lease(max_jobs=5)] == [
        (tenant.name, "next")
    ]


def test_a_job_is_blocked_until_its_prerequisites_complete_or_one_is_cancelled(tenant):
    replies = tenant.enqueue(
        {"id": "both", "after": ["a", "b"]}, {"id": "a"}, {"id": "b"}, {"after": ["nobody"]}
    )
    assert [each.get("id") for each in replies] == ["both", "a", "b", None]
    assert "nobody" in replies[3]["error"]["message"]
    assert tenant.counts() == {"ready": 2, "blocked": 1}

    a, b = tenant.lease(max_jobs=5)
    tenant.report("complete", a)
    [blocked] = tenant.call("GET", "/jobs", state="blocked")["jobs"]
    assert (blocked["after"], blocked["blocked_by"]) == (["a", "b"], 1)
    assert tenant.lease() == []

    tenant.report("complete", b)
    assert [job["id"] for job in tenant.lease(wait_ms=50_000)] == ["both"]

    tenant.enqueue({"id": "last", "after": ["both"]})
    tenant.call("DELETE", "/jobs/both")
    assert tenant.get("last", wait_ms=50_000)["state"] == "cancelled"


def test_only_a_waiting_job_can_be_changed(tenant):
    tenant.enqueue({"id": "first"}, {"id": "x", "payload": 1, "delay_ms": HOUR_MS})
    changes = {"run_at": "2020-01-01T00:00:00.000Z", "priority": 9, "payload": None}
    assert tenant.call("PATCH", "/jobs/x", changes).items() >= changes.items()
    assert [(job["id"], job["payload"]) for job in tenant.lease()] == [("x", None)]

    status, reply = tenant.http.request("PATCH", f"{tenant.path}/jobs/x", {"priority": 1})
    assert (status, reply["error"]["code"]) == (409, "failed_precondition")


def test_a_bulk_cancel_takes_exactly_the_jobs_that_match(shared, tenant):
    def cancel(**selection):
        return tenant.call("POST", "/jobs/cancel", selection)["cancelled"]

    other = Tenant(shared)
    other.enqueue({"key": "k"})
    tenant.enqueue(*[{"key": "k"}] * 300, {"id": "x"}, {"id": "cancel"}, {"delay_ms": HOUR_MS})

    assert tenant.get("cancel")["state"] == "ready"
    preview = tenant.call("POST", "/jobs/cancel", {"key": "k", "dry_run": True})
    assert (preview["matched"], preview["cancelled"], "as_of" in preview) == (300, 0, True)
    assert cancel(all=True, as_of="2020-01-01T00:00:00Z") == 0
    assert [cancel(key="k"), cancel(ids=["x", "y"]), cancel(state="scheduled")] == [300, 1, 1]
    assert [cancel(function="another"), cancel(all=True)] == [0, 1]
    assert (tenant.counts(), other.counts()) == ({}, {"ready": 1})


def test_a_full_backlog_refuses_only_that_account(shared, tenant):
    assert tenant.call("PATCH", body={"max_backlog": 2})["max_backlog"] == 2
    other = Tenant(shared)
    *accepted, refused, others = tenant.enqueue({}, {}, {}, {"account": other.name})

    assert all("id" in each for each in [*accepted, others])
    assert refused["error"]["code"] == "resource_exhausted"
    assert "max_backlog" in refused["error"]["message"]

    assert "max_backlog" not in tenant.call("PATCH", body={"max_backlog": None})
    assert "id" in tenant.enqueue({})[0]


def test_a_function_is_limited_and_counted_over_all_accounts(shared, tenant):
    http, path = tenant.http, f"/v1/functions/{tenant.name}"
    assert http.call("PATCH", path, {"concurrency": 3})["concurrency"] == 3
    accounts = [Tenant(shared).name for _ in range(5)]
    tenant.enqueue(*({"account": account} for account in accounts * 2))

    leased = []
    wait_until(lambda: leased.extend(tenant.lease(max_jobs=10)) or len(leased) >= 3)
    assert (len(leased), tenant.lease()) == (3, [])

    def counts(**query):
        functions = http.call("GET", "/v1/functions", **query)["functions"]
        return next(each["counts"] for each in functions if each["id"] == tenant.name)

    expected = {"scheduled": 0, "ready": 7, "leased": 3, "dead": 0, "blocked": 0}
    wait_until(lambda: counts() == expected)
    assert sum(counts(account=accounts[0]).values()) == 2

    rate = {"limit": 2, "period_ms": 100 * HOUR_MS, "burst": 2}
    limits = http.call("PATCH", path, {"concurrency": None, "rate_limit": rate})
    assert (limits["rate_limit"], "concurrency" in limits) == (rate, False)
    wait_until(lambda: leased.extend(tenant.lease(max_jobs=10)) or len(leased) >= 5)
    assert (len(leased), tenant.lease()) == (5, [])


def test_a_schedule_reads_back_with_its_next_runs(tenant):
    job = {"function": "digest", "payload": [1], "timeout_ms": 5}
    given = {"cron": "30 2 * * *", "timezone": "America/New_York", "paused": True}
    tenant.call("PUT", "/schedules/daily", given | {"job": job})

    found = tenant.call("GET", "/schedules/daily", **{"from": "2027-03-13T00:00:00Z"})
    assert found.items() >= (given | {"missed": "once", "overlap": "skip"}).items()
    assert found["job"] == job | {"account": tenant.name, "environment": "default", "priority": 0}
    assert [time[5:16] for time in found["next_runs"][:3]] == [
        "03-13T07:30",
        "03-14T07:00",  # The clocks skip 2:30.
        "03-15T06:30",
    ]

    tenant.call("PUT", "/schedules/hourly", {"every_ms": HOUR_MS, "job": found["job"]})
    first = tenant.call("GET", "/schedules", limit=1)
    rest = tenant.call("GET", "/schedules", cursor=first["cursor"])
    assert [each["id"] for each in first["schedules"] + rest["schedules"]] == ["daily", "hourly"]

    assert tenant.call("DELETE", "/schedules/daily") == {}
    assert tenant.http.request("GET", f"{tenant.path}/schedules/daily")[0] == 404


def test_a_schedule_enqueues_one_job_for_each_time(tenant):
    policies = {"missed": "all", "overlap": "allow"}
    tenant.call(
        "PUT", "/schedules/s", {"every_ms": 100, "job": {"function": tenant.name}} | policies
    )
    runs = [tenant.lease(wait_ms=50_000)[0]["schedule"] for _ in range(3)]

    assert {run["id"] for run in runs} == {"s"}
    assert len({run["time"] for run in runs}) == 3
    assert tenant.call("GET", "/schedules/s")["last_run_at"] >= runs[-1]["time"]
    tenant.call("DELETE", "/schedules/s")


def test_a_refusal_names_its_cause(tenant):
    tenant.enqueue({"id": "x"})
    lease = {"lease": tenant.lease()[0]["lease"]}
    job = {"function": "f"}
    daily = {"cron": "@daily", "job": job}
    cycle = [job | {"id": "a", "after": ["b"]}, job | {"id": "b", "after": ["a"]}]
    schedule = f"PUT {tenant.path}/schedules/s"
    cancel = f"POST {tenant.path}/jobs/cancel"
    complete = "POST /v1/jobs/complete"

    for route, body, cause in [
        (schedule, daily | {"cron": "61 * * * *"}, "minute"),
        (schedule, daily | {"timezone": "Mars/Olympus"}, "Mars/Olympus"),
        (schedule, daily | {"every_ms": 1000}, "either cron or every_ms"),
        (schedule, daily | {"missed": "some"}, "once, skip, all"),
        (schedule, daily | {"job": job | {"delay_ms": 1}}, "delay_ms"),
        (schedule, {"cron": "@daily"}, "job is required"),
        (f"PUT {tenant.path}/schedules/%2E%2E", daily, "id must not be"),
        (cancel, {}, "all"),
        (cancel, {"ids": []}, "ids"),
        (cancel, {"function": ""}, "function"),
        (cancel, {"all": True, "key": "k"}, "together"),
        ("POST /v1/jobs", {"jobs": cycle}, "cycle"),
        ("POST /v1/jobs", {"jobs": [job | {"timeout_ms": 0}]}, "timeout_ms"),
        ("POST /v1/jobs", {"jobs": [job | {"debounce": {"key": "k"}}]}, "period_ms"),
        (complete, {"jobs": [lease | {"result": "x" * 2**20}]}, "result must be at most"),
        (complete, {"jobs": [lease | {"enqueue": [{}]}]}, "enqueue[0]: function"),
        ("POST /v1/jobs/extend", {"jobs": [lease | {"progress": "x" * 2**18}]}, "progress"),
        (f"GET {tenant.path}/jobs/x?wait_ms=-1", None, "wait_ms"),
        ("GET /v1/functions?account=", None, "account"),
    ]:
        assert cause in refusal(tenant.http, *route.split(), body), (route, cause)
    assert tenant.counts() == {"leased": 1}


def test_the_same_over_grpc(shared, tenant):
    jobs, schedules, accounts = (
        StockClient(shared.grpc_address, f"levee.v1.{name}")
        for name in ["Jobs", "Schedules", "Accounts"]
    )
    account = {"account": tenant.name}
    job = account | {"function": tenant.name}

    jobs.EnqueueJobs(jobs=[job | {"id": "a"}, job | {"id": "b", "after": ["a"]}])
    assert jobs.UpdateJob(**account, id="b", payload="[2]").blocked_by == 1
    [function] = accounts.ListFunctions(**account).functions
    assert (function.counts.ready, function.counts.blocked) == (1, 1)

    [leased] = jobs.LeaseJobs(functions=[tenant.name], lease_ms=HOUR_MS).jobs
    for method, field in [("CompleteJobs", "result"), ("ExtendJobs", "progress")]:
        with pytest.raises(grpc.RpcError, match=field) as refused:
            getattr(jobs, method)(jobs=[{"lease": leased.lease, field: "not JSON"}])
        assert refused.value.code() == grpc.StatusCode.INVALID_ARGUMENT

    jobs.CompleteJobs(jobs=[{"lease": leased.lease, "result": "[1]", "enqueue": [job]}])
    assert jobs.GetJob(**account, id="a", wait_ms=50_000).result == "[1]"
    assert jobs.CancelJobs(**account, all=True).cancelled == 2

    assert len(schedules.PutSchedule(**account, id="s", cron="@yearly", job=job).next_runs) == 5
    with pytest.raises(grpc.RpcError, match="missed"):
        schedules.PutSchedule(**account, id="s", cron="@yearly", job=job, missed=9)


def test_a_completion_with_jobs_needs_the_enqueue_scope_too(start_server, data):
    server = start_server("--data", data, *ANY_PORTS, env=WITH_TOKENS)
    admin, worker = (Jobs(server.http(headers=bearer(scope))) for scope in ["admin", "work"])
    admin.enqueue({})
    [job] = worker.lease(lease_ms=HOUR_MS)

    body = {"jobs": [{"lease": job["lease"], "enqueue": [{"function": "f"}]}]}
    assert worker.http.request("POST", "/v1/jobs/complete", body)[0] == 403
    assert worker.report("complete", job, result=1) == {}


def test_all_of_it_survives_kill_9(server, data):
    tenant = Tenant(server)
    debounced = {"debounce": {"key": "k", "period_ms": HOUR_MS}}
    tenant.call("PUT", "/schedules/s", {"every_ms": 100, "job": {"function": "tick"}})
    tenant.enqueue({"id": "done"}, {"id": "running"}, {"id": "last", "after": ["running"]})
    [waiting] = tenant.enqueue(debounced)
    done, running = tenant.lease(max_jobs=5)
    tenant.report("complete", done, result="kept")
    tenant.report("extend", running, lease_ms=HOUR_MS, progress=[1])
    [tick] = tenant.lease(functions=["tick"], wait_ms=50_000)

    server.kill()
    server.start()
    tenant.http = server.http()

    for state in ["scheduled", "blocked", "leased"]:
        gauge = f'levee_function_jobs{{function="{tenant.name}",state="{state}"}}'
        wait_until(lambda gauge=gauge: tenant.http.metric(gauge) == 1)
    assert (tenant.get("done")["result"], tenant.get("running")["progress"]) == ("kept", [1])
    assert tenant.enqueue(debounced) == [waiting | {"debounced": True}]

    assert [tenant.report("complete", job) for job in [running, tick]] == [{}, {}]
    assert [job["id"] for job in tenant.lease(wait_ms=50_000)] == ["last"]
    [later] = tenant.lease(functions=["tick"], wait_ms=50_000)
    assert later["schedule"]["time"] > tick["schedule"]["time"]

    server.stop()
    levee("check", "--data", data)


@pytest.mark.parametrize("null", ["ids", "function", "key"])
def test_a_null_does_not_widen_a_bulk_cancel(http, null):
    request = {null: None, "state": "ready"}
    status, reply = http.request("POST", "/v1/accounts/nulls/jobs/cancel", request)
    assert (status, f"{null} must not be null" in reply["error"]["message"]) == (400, True)
