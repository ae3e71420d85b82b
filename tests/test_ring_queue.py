"""A ring has one job queue, although each of its nodes has an embedded store."""

import shutil
from concurrent.futures import ThreadPoolExecutor

from cql_support import ACCESS, needs_cql, temporary_keyspace
from harness import ANY_PORTS, levee, wait_until
from job_client import Jobs
from migration_support import complete, migrate
from ring_support import members
from stock_grpc import StockClient

pytestmark = needs_cql


def jobs_of(server):
    return Jobs(server.http())


def holders(server):
    return [each["address"] for each in members(server.http()) if each["holds_queue"]]


def test_every_node_reaches_the_same_queue(start_node):
    nodes = [start_node(name) for name in "abc"]
    a, b, c = map(jobs_of, nodes)

    with ThreadPoolExecutor() as pool:
        first_uses = pool.map(lambda jobs: jobs.enqueue({"id": "once"})[0], [a, b, c])
        assert sorted(each["duplicate"] for each in first_uses) == [False, True, True]

        for worker, reporter, sender in [(a, b, c), (b, c, a), (c, a, b)]:
            poll = pool.submit(worker.lease, functions=["g"], wait_ms=60_000)
            sender.enqueue({"function": "g"})
            assert reporter.report("complete", poll.result()[0]) == {}

    assert [jobs.counts() for jobs in [a, b, c]] == [{"ready": 1}] * 3
    assert len(holders(nodes[0])) == 1

    for node in nodes:
        rpc = StockClient(node.grpc_address, "levee.v1.Jobs")
        assert rpc.GetJob(account="default", id="once").function == "f"
        rpc.channel.close()

    # At least two of the nodes forward these.
    for node, jobs, worker in zip(nodes, [a, b, c], [b, c, a], strict=True):
        job = {"function": "h", "account": "ring"}
        first, _ = jobs.enqueue(job, job | {"delay_ms": 3_600_000})
        with ThreadPoolExecutor() as pool:
            path = f"/v1/accounts/ring/jobs/{first['id']}"
            waiting = pool.submit(node.http().call, "GET", path, wait_ms=50_000)
            worker.report("complete", worker.lease(functions=["h"])[0], result=[1])
            assert waiting.result()["result"] == [1]

        call = jobs.http.call
        assert call("POST", "/v1/accounts/ring/jobs/cancel", {"all": True}) == {"cancelled": 1}
        call("PUT", "/v1/accounts/ring/schedules/s", {"cron": "@yearly", "job": job})
        assert worker.http.call("DELETE", "/v1/accounts/ring/schedules/s") == {}
        assert call("GET", "/v1/functions")["functions"][0]["id"] == "f"


def test_no_second_queue_begins_while_the_holder_is_down(start_node, tmp_path):
    holder, other = start_node("holder"), start_node("other")
    jobs_of(holder).enqueue({"id": "waiting"})
    assert jobs_of(other).counts() == {"ready": 1}

    holder.kill()
    other.restart()
    status, reply = other.http().request("POST", "/v1/jobs", {"jobs": [{"function": "f"}]})
    assert status == 503
    assert str(tmp_path / "holder") in reply["error"]["message"]

    holder.start()
    assert [job["id"] for job in jobs_of(other).lease(max_jobs=5)] == ["waiting"]


def test_a_copy_of_the_holders_folder_is_refused_beside_it(start_node, url, tmp_path):
    holder = start_node("holder")
    jobs_of(holder).enqueue({})
    holder.stop()
    shutil.copytree(tmp_path / "holder", tmp_path / "copy")
    holder.start()

    arguments = ["--data", tmp_path / "copy", "--messages", url, *ANY_PORTS]
    assert "--data is a copy" in levee("serve", *arguments, check=False, env=ACCESS).stderr

    holder.stop()
    assert jobs_of(start_node("copy")).counts() == {"ready": 1}


def test_the_queue_stays_where_it_is_through_migrations(start_node, url):
    first = start_node("first", messages=None)
    jobs_of(first).enqueue({})
    migrate(first, "start", "--to", url, "--wait")
    complete(first)

    second = start_node("second")
    with temporary_keyspace() as new:
        migrate(second, "start", "--to", new, "--wait")
        complete(second)
        first.kill()

        third = start_node("third", messages=new)
        assert third.http().request("POST", "/v1/jobs/lease", {})[0] == 503
        first.start()
        assert jobs_of(third).counts() == {"ready": 1}

        for server in [first, second, third]:
            server.stop()


def test_a_queue_that_was_never_used_binds_nobody(start_node):
    old = start_node("old")
    assert jobs_of(old).lease() == []
    old.stop()

    assert "id" in jobs_of(start_node("new")).enqueue({})[0]


def test_what_a_node_held_before_it_joined_goes_to_the_rings_queue(start_node, tmp_path):
    holder = start_node("holder")
    ring = jobs_of(holder)
    ring.http.call("PATCH", "/v1/functions/held", {"defaults": {"max_attempts": 5}})
    ring.enqueue({"id": "clash", "function": "clash", "payload": "the ring's"})

    alone = start_node("joiner", messages=None)
    own = jobs_of(alone)
    own.http.call("PATCH", "/v1/functions/held", {"paused": True})
    own.http.call("PATCH", "/v1/accounts/acme", {"weight": 3})
    own.http.call("PATCH", "/v1/accounts/acme/environments/test", {"weight": 2})
    own.http.call("PATCH", "/v1/accounts/default/functions/run", {"key_concurrency": 1})

    own.enqueue({"id": "done", "function": "done"}, {"id": "dead", "function": "dead"})
    own.report("complete", own.lease(functions=["done"])[0])
    own.report("fail", own.lease(functions=["dead"])[0], error="broken", permanent=True)
    own.enqueue(*[{"id": name, "function": "run", "key": "k"} for name in ["running", "next"]])
    running = own.lease(functions=["run"], lease_ms=600_000)[0]

    order = [str(number) for number in range(1500, 0, -1)]
    for part in [order[:1000], order[1000:]]:
        own.enqueue(*[{"id": id_, "account": "acme"} for id_ in part])
    own.enqueue(
        {"id": "clash", "function": "clash", "payload": "the joiner's"},
        {"id": "later", "delay_ms": 600_000, "priority": 7, "payload": "x" * 500_000},
        {"id": "paused", "function": "held"},
    )
    before = {id_: own.get(id_) for id_ in ["done", "dead", "running", "later", "paused"]}
    alone.stop()

    joiner = start_node("joiner")
    wait_until(lambda: "are now in the ring's queue" in "".join(joiner.log))

    assert {id_: ring.get(id_) for id_ in before} == before
    assert ring.http.call("GET", "/v1/accounts/acme")["weight"] == 3
    assert ring.http.call("GET", "/v1/accounts/acme/environments/test")["weight"] == 2
    assert ring.lease(functions=["held", "run"]) == []

    assert jobs_of(joiner).report("complete", running) == {}
    assert [job["id"] for job in ring.lease(functions=["run"])] == ["next"]

    leased = ring.lease(functions=["f"], max_jobs=1000) + ring.lease(functions=["f"], max_jobs=1000)
    assert [job["id"] for job in leased] == order
    clashing = ring.lease(functions=["clash"], max_jobs=5)
    assert [job["payload"] for job in clashing] == ["the ring's", "the joiner's"]

    for name, server in [("joiner", joiner), ("holder", holder)]:
        server.stop()
        levee("check", "--data", tmp_path / name)
    assert jobs_of(start_node("joiner", messages=None)).lease() == []


def test_another_node_can_take_the_queue_and_gets_the_jobs_when_their_node_returns(start_node):
    lost, taker = start_node("lost"), start_node("taker")
    jobs_of(lost).enqueue({"id": "old"})
    lost.kill()

    assert "holds the job queue (this node)" in taker.cli("ring", "--take-queue").stdout
    jobs = jobs_of(taker)
    jobs.enqueue({"id": "new"})

    lost.start()
    wait_until(lambda: jobs.counts() == {"ready": 2})
    assert holders(lost) == [taker.grpc_address]
