"""Scenarios for every client library: workers and durable steps."""

import secrets
import signal
from collections import Counter
from contextlib import closing

import pytest
from client_support import DRIVERS, Rig
from harness import Http, wait_until

from clients.scenarios.proxy import LOSE_REPLY, refusal

# A machine that stalls for this long costs a worker its leases, and no scenario may mind that.
SHORT_LEASE_MS = 900
HOUR_MS = 3_600_000


@pytest.fixture(scope="module", params=DRIVERS)
def shared_rig(request, tmp_path_factory):
    with closing(Rig(request.param, tmp_path_factory.mktemp("clients"))) as rig:
        defaults = {"max_attempts": 100, "backoff": {"initial_ms": 1, "max_ms": 1}}
        rig.http().call("PATCH", "/v1/functions/script", {"defaults": defaults})
        yield rig


@pytest.fixture
def rig(shared_rig):
    yield shared_rig
    for driver in shared_rig.drivers:
        driver.kill()

    # A dead worker's last request must not take a job of the next scenario.
    through_proxy = Http(shared_rig.proxy.address)
    through_proxy.call("POST", "/v1/accounts/default/jobs/cancel", {"all": True})
    wait_until(lambda: not shared_rig.proxy.connections)
    shared_rig.proxy.reset()


@pytest.fixture
def gate(tmp_path):
    """The action `hold` waits until this file exists."""
    return tmp_path / "gate"


def start_worker(rig, **options):
    worker = rig.driver()
    worker.begin("work", **options)
    return worker


def enqueue(rig, *actions, **options):
    job = {"function": "script", "payload": actions, "id": secrets.token_hex(8), **options}
    return rig.http().call("POST", "/v1/jobs", {"jobs": [job]})["jobs"][0]["id"]


def read(rig, id, **query):
    return rig.http().call("GET", f"/v1/accounts/default/jobs/{id}", **query)


def ended(rig, id):
    job = read(rig, id, wait_ms=50_000)
    assert job["state"] in ("completed", "dead"), job
    return job


def test_a_handler_returns_a_result_or_fails_in_one_of_three_ways(rig):
    returns = enqueue(rig, ["return", {"width": 320}])
    returns_false = enqueue(rig, ["return", False])
    recovers = enqueue(rig, ["fail", 2])
    exhausted = enqueue(rig, ["fail", 2], max_attempts=2)
    permanent = enqueue(rig, ["permanent"])
    later = enqueue(rig, ["retry", 1, HOUR_MS])
    oversized = enqueue(rig, ["return_text", 2 << 20])
    ambiguous = enqueue(rig, ["step", "twice", 1], ["step", "twice", 2])
    large_step = enqueue(rig, ["step", "large", "x" * 300_000])
    unhandled = enqueue(rig, function="another")
    worker = start_worker(rig, lease_ms=HOUR_MS)

    def fate(id):
        job = ended(rig, id)
        return job["state"], job["attempt"]

    assert (fate(returns), read(rig, returns)["result"]) == (("completed", 1), {"width": 320})
    assert ended(rig, returns_false)["result"] is False
    assert fate(recovers) == ("completed", 3)
    assert "result" not in read(rig, recovers)
    assert fate(exhausted) == ("dead", 2)
    for id in [permanent, oversized, ambiguous, large_step]:
        assert fate(id) == ("dead", 1)

    causes = {exhausted: "boom", permanent: "never", oversized: "result", ambiguous: "twice"}
    for id, cause in causes.items():
        assert cause in read(rig, id)["last_error"]

    wait_until(lambda: read(rig, later)["state"] == "scheduled")
    assert len(worker.events("start", job=later)) == 1
    assert read(rig, unhandled)["state"] == "ready"


def test_it_leases_a_batch_up_to_its_concurrency_and_drains_on_sigterm(rig, gate):
    ids = [enqueue(rig, ["hold", str(gate)]) for _ in range(6)]
    worker = start_worker(rig, concurrency=4, lease_ms=HOUR_MS, drain_ms=HOUR_MS)
    worker.wait_for(lambda: len(worker.events("hold")) == 4)
    assert [each.body["max_jobs"] for each in rig.proxy.seen("/jobs/lease")] == [4]

    # The signal may be handled a little after the gate opens, so these two can't be leased then.
    rig.http().call("PATCH", "/v1/functions/script", {"paused": True})
    worker.process.send_signal(signal.SIGTERM)
    gate.touch()
    worker.finish()
    rig.http().call("PATCH", "/v1/functions/script", {"paused": False})

    assert [read(rig, id)["state"] for id in ids] == ["completed"] * 4 + ["ready"] * 2
    assert not worker.events("signal")


@pytest.mark.parametrize("drain_ms", [50, HOUR_MS])
def test_a_drain_that_times_out_or_is_hurried_gives_the_jobs_back(rig, gate, drain_ms):
    id = enqueue(rig, ["step", "a", 1], ["hold", str(gate)])
    worker = start_worker(rig, concurrency=1, lease_ms=HOUR_MS, drain_ms=drain_ms)
    worker.wait_for(lambda: worker.events("hold"))

    worker.process.send_signal(signal.SIGTERM)
    if drain_ms == HOUR_MS:
        worker.process.send_signal(signal.SIGINT)
    worker.finish()

    job = read(rig, id)
    assert (job["state"], job["attempt"], job["progress"]) == ("ready", 1, {"steps": {"a": 1}})
    wait_until(lambda: worker.events("signal", reason="shutdown"))


def test_a_lease_is_extended_until_the_job_is_cancelled(rig, gate):
    worker = start_worker(rig, lease_ms=SHORT_LEASE_MS)

    def outlive_the_lease_and_cancel():
        rig.proxy.reset()
        id = enqueue(rig, ["hold", str(gate)], max_attempts=1)
        wait_until(lambda: len(rig.proxy.seen("/extend")) > 3 or worker.events("signal", job=id))
        rig.http().call("DELETE", f"/v1/accounts/default/jobs/{id}")
        return wait_until(lambda: worker.events("signal", job=id))[0]["reason"]

    # Only a stall makes it take another go.
    assert any(outlive_the_lease_and_cancel() == "cancelled" for _ in range(10))


def test_a_handler_is_told_of_a_timeout(rig, gate):
    worker = start_worker(rig, lease_ms=HOUR_MS)
    id = enqueue(rig, ["hold", str(gate)], timeout_ms=200, max_attempts=1)

    assert "timed out" in ended(rig, id)["last_error"]
    assert worker.wait_for(lambda: worker.events("signal"))[0]["reason"] == "timeout"


def test_a_handler_is_told_when_its_lease_cannot_be_extended(rig, gate):
    rig.proxy.inject("/extend", *[refusal(503, "unavailable")] * 10_000)
    id = enqueue(rig, ["hold", str(gate)])
    worker = start_worker(rig, lease_ms=SHORT_LEASE_MS // 3)
    assert worker.wait_for(lambda: worker.events("signal"))[0]["reason"] == "lease_lost"

    rig.proxy.reset()
    gate.touch()
    job = ended(rig, id)
    assert job["state"] == "completed"
    assert job["attempt"] > 1


def test_a_sleep_holds_no_worker_and_steps_are_stored_in_one_form(rig):
    receipt = {"receipt": [7, "é"]}
    steps = [["step", "charge", receipt], ["step", "__proto__", None], ["fail", 1]]
    sleeper = enqueue(rig, *steps, ["sleep", "wait", HOUR_MS], ["step", "mail", 0], ["return", 1])
    worker = start_worker(rig, concurrency=1, lease_ms=HOUR_MS)

    stored = {"steps": {"charge": receipt, "__proto__": None, "wait": None}}
    wait_until(lambda: read(rig, sleeper).get("progress") == stored)
    assert ended(rig, enqueue(rig))["state"] == "completed"
    assert read(rig, sleeper)["state"] == "scheduled"

    rig.http().call("PATCH", f"/v1/accounts/default/jobs/{sleeper}", {"delay_ms": 0})
    job = ended(rig, sleeper)
    assert (job["result"], job["attempt"]) == (1, 2)
    worker.wait_for(lambda: worker.events("recorded", name="mail"))
    assert [each["name"] for each in worker.events("run")] == ["charge", "__proto__", "mail"]
    assert [each["value"] for each in worker.events("recorded", name="charge")] == [receipt] * 3


def test_no_job_is_lost_and_no_recorded_step_is_repeated(rig, gate):
    """Replies of every kind are lost, and then the server and a worker are killed midway."""

    def script(number):
        before = [["step", "a", number], ["sleep", "nap", 10], ["step", "b", "b"], ["fail", 1]]
        return [*before, ["hold", str(gate)], ["step", "c", "c"], ["return", number]]

    for report in ["lease", "extend", "release", "fail", "complete"]:
        rig.proxy.inject(f"/jobs/{report}", LOSE_REPLY, None, None, LOSE_REPLY)
    ids = [enqueue(rig, *script(number)) for number in range(30)]

    first = start_worker(rig, concurrency=8, lease_ms=SHORT_LEASE_MS)
    first.wait_for(lambda: len(first.events("recorded", name="a")) >= 5)
    rig.crash_server()
    first.wait_for(lambda: len(first.events("hold")) >= 4)
    first.kill()

    second = start_worker(rig, concurrency=8, lease_ms=SHORT_LEASE_MS)
    gate.touch()
    second.wait_for(lambda: len(second.events("recorded", name="c")) >= 10)
    rig.crash_server()

    assert [ended(rig, id).get("result") for id in ids] == list(range(30))
    second.kill()
    for report in ["lease", "extend", "release", "fail", "complete"]:
        assert rig.proxy.seen(f"/jobs/{report}")[0].fault == LOSE_REPLY

    recorded = Counter()
    for item in first.items + second.items:
        step = (item["job"], item.get("name"))
        assert not (item["event"] == "run" and recorded[step]), f"{step} ran again"
        recorded[step] += item["event"] == "recorded"
    assert all(recorded[id, name] for id in ids for name in "abc")
    assert all(recorded[id, "a"] >= 2 for id in ids)  # Before the nap, and after it.
