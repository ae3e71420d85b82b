"""Shards, tiers, moves and relocation in the real binary, on embedded databases."""

import json
import resource
import signal
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path

import grpc
import pytest
from damage_support import newest_log
from harness import ANY_PORTS, TIMEOUT_SECONDS, Http, Server, levee, wait_until
from job_client import Jobs
from job_traffic import JobTraffic, Json
from shard_support import StartServer, add_backlog, check_relocation, refusal, settled, take_backlog
from stock_grpc import StockClient

LOG_LIMIT_BYTES = 1_000_000


@pytest.fixture
def gold(tmp_path: Path) -> list[str]:
    return ["--queue", f"gold=rocksdb:{tmp_path / 'gold'}"]


@pytest.fixture
def tiered(start_server: StartServer, data: Path, gold: list[str]) -> Server:
    """Shard 1 is in the default tier, and shard 2 in the gold one."""
    return start_server("--data", data, *gold, *ANY_PORTS)


def shards(server: Server, command: str, *arguments: object) -> Json:
    done = levee("shards", command, *arguments, "--json", "--server", server.grpc_address)
    reply: Json = json.loads(done.stdout)
    return reply


def test_shards_and_pools_over_http(tiered: Server) -> None:
    http = tiered.http()
    jobs = Jobs(http)
    jobs.enqueue({"account": "a", "id": "x"})

    created = http.call("POST", "/v1/shards", {"tier": "gold", "pool": "gpu"})
    empty = {"accounts": 0, "draining": False, "load": 0}
    assert created == {"id": "3", "tier": "gold", "pool": "gpu", **empty}

    http.call("POST", "/v1/accounts/a/move", {"shard": 3})
    assert settled(tiered, "a").items() >= {"shard": "3", "tier": "gold"}.items()
    assert [each["accounts"] for each in http.call("GET", "/v1/shards")["shards"]] == [0, 0, 1]
    assert jobs.lease() == []

    (job,) = jobs.lease(pool="gpu")
    jobs.report("release", job)
    assert http.call("PATCH", "/v1/shards/3", {"pool": "default"})["pool"] == "default"
    assert jobs.lease(pool="gpu") == []
    assert [job["id"] for job in jobs.lease()] == ["x"]

    http.call("PATCH", "/v1/accounts/a", {"tier": None})
    assert settled(tiered, "a")["shard"] == "1"
    assert http.call("PATCH", "/v1/accounts/new", {"tier": "gold"})["shard"] in {"2", "3"}


REFUSALS = [
    ("POST /v1/shards", {"tier": "silver"}, 400, "no tier 'silver'"),
    ("POST /v1/shards", {"pool": ""}, 400, "pool is required"),
    ("PATCH /v1/shards/9", {"draining": True}, 404, "no shard 9"),
    ("PATCH /v1/shards/first", {}, 400, "shard must be"),
    ("POST /v1/accounts/a/move", {}, 400, "shard is required"),
    ("POST /v1/accounts/a/move", {"shard": "0"}, 404, "no shard 0"),
    ("POST /v1/jobs/lease", {"pool": ""}, 400, "pool is required"),
]


def test_bad_requests_are_refused_by_name_and_change_nothing(http: Http) -> None:
    before = http.call("GET", "/v1/shards")
    for request, body, expected, cause in REFUSALS:
        status, reply = http.request(*request.split(), body)
        assert (status, cause in reply["error"]["message"]) == (expected, True), reply

    assert http.call("GET", "/v1/shards") == before


def test_the_shards_command(start_server: StartServer, data: Path) -> None:
    server = start_server("--data", data, "--shard-accounts", 4, *ANY_PORTS)
    Jobs(server.http()).enqueue(*({"account": f"a{n}", "payload": n} for n in range(6)))

    assert shards(server, "create", "--pool", "gpu")["id"] == "3"
    assert shards(server, "move", "a5", 3, "--wait")["shard"] == "3"
    assert shards(server, "drain", 1, "--wait")["accounts"] == 0
    assert [
        line.split()[:4] + line.split()[5:] for line in server.cli("shards").stdout.splitlines()
    ] == [
        ["SHARD", "TIER", "POOL", "ACCOUNTS", "STATE"],
        ["1", "default", "default", "0", "drained"],
        ["2", "default", "default", "4", "open"],
        ["3", "default", "gpu", "1", "open"],
        ["4", "default", "default", "1", "open"],
    ]

    work = ["--function", "f", "--pool", "gpu", "--until-empty", "--", "cat"]
    assert server.cli("work", *work).stdout == "5"
    assert shards(server, "update", 1, "--reopen")["draining"] is False

    server.stop()
    assert len(json.loads(levee("shards", "--data", data, "--json").stdout)["shards"]) == 4


@pytest.mark.parametrize("mode", ["on", "dry-run", "off"])
def test_rebalancing_follows_its_switch(start_server: StartServer, data: Path, mode: str) -> None:
    pace = ["--rebalance", mode, "--rebalance-interval-ms", 300]
    server = start_server("--data", data, *pace, *ANY_PORTS)
    http = server.http()

    def under_load(condition: Callable[[], object]) -> object:
        Jobs(http).enqueue(*({"account": f"a{n % 10}"} for n in range(100)))
        return condition()

    def moved() -> int:
        return int(http.call("GET", "/v1/shards")["shards"][1]["accounts"])

    under_load(lambda: shards(server, "create"))
    if mode != "on":
        # Each interval reports another load, and the rebalancer would act after the second.
        loads = set()
        while len(loads) < 6:
            loads.add(under_load(lambda: http.call("GET", "/v1/shards")["shards"][0]["load"]))
        wait_until(lambda: under_load(lambda: shards(server, "rebalance", "--dry-run")["moves"]))
        assert moved() == 0
        assert any("would move" in line for line in server.log) == (mode == "dry-run")
        wait_until(lambda: under_load(lambda: shards(server, "rebalance")["moves"]))

    wait_until(lambda: under_load(lambda: moved() == 5))


def test_no_enqueue_fails_while_an_account_moves_back_and_forth(tiered: Server) -> None:
    add_backlog(tiered, "mover", thousands=5)

    with JobTraffic([tiered], ["mover", "bystander"]).running() as traffic:
        for tier in ["gold", "default", "gold"]:
            tiered.cli("accounts", "mover", "--tier", tier)
            assert settled(tiered, "mover")["tier"] == tier
            traffic.let_it_work()

    assert traffic.failed_enqueues == 0
    assert take_backlog(tiered) == 5000


def kill_half_way_through_move(server: Server, tier: str, target: Path) -> None:
    """The kernel kills the server when a log reaches 1 MB, less than the move must write."""
    server.restart()  # Its logs begin again, empty.
    resource.prlimit(server.process.pid, resource.RLIMIT_CORE, (0, 0))
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (LOG_LIMIT_BYTES, LOG_LIMIT_BYTES))

    with suppress(OSError, HTTPException):
        server.http().call("PATCH", "/v1/accounts/mover", {"tier": tier})
    assert server.process.wait(TIMEOUT_SECONDS) == -signal.SIGXFSZ
    assert newest_log(target).stat().st_size == LOG_LIMIT_BYTES


def test_a_move_resumes_after_a_kill(tiered: Server, data: Path, tmp_path: Path) -> None:
    add_backlog(tiered, "mover", thousands=30)

    with JobTraffic([tiered], ["mover", "bystander"]).running():
        for tier, target in [("gold", tmp_path / "gold"), ("default", data)]:
            kill_half_way_through_move(tiered, tier, target)
            tiered.start()
            assert settled(tiered, "mover")["tier"] == tier

    assert take_backlog(tiered) == 30_000


def test_a_move_is_listed_until_it_ends(tiered: Server) -> None:
    http = tiered.http()
    add_backlog(tiered, "mover", thousands=5)

    def move_is_seen() -> bool:
        """A move may end before it is looked for. The account then moves back."""
        source = settled(tiered, "mover")["shard"]
        target = "2" if source == "1" else "1"
        http.call("POST", "/v1/accounts/mover/move", {"shard": target})

        if moves := http.call("GET", "/v1/shards")["moves"]:
            assert moves == [{"account": "mover", "from": source, "to": target}]
        else:
            assert "moving_to" not in http.call("GET", "/v1/accounts/mover")
        return bool(moves)

    wait_until(move_is_seen)
    settled(tiered, "mover")
    assert http.call("GET", "/v1/shards")["moves"] == []


def test_bad_settings_stop_the_start(data: Path) -> None:
    for arguments, cause in [
        (["--queue", "rocksdb:x?a=b"], "--queue must be TIER=URL"),
        (["--queue", "gold="], "no URL"),
        (["--queue", "gold=redis://x"], "rocksdb:DIR or fdb:CLUSTER_FILE"),
        (["--queue", "a=rocksdb:x", "--queue", "a=rocksdb:y"], "twice"),
        (["--shard-accounts", 0], "--shard-accounts must be 1 to"),
        (["--rebalance", "yes"], "on, dry-run or off"),
    ]:
        assert cause in refusal("serve", "--data", data, *ANY_PORTS, *arguments, status=2)

    same_folder = ["--queue", f"gold=rocksdb:{data}"]
    assert "is that of tier 'default'" in refusal("serve", "--data", data, *ANY_PORTS, *same_folder)


def test_a_server_does_not_start_without_its_accounts(
    tiered: Server, data: Path, gold: list[str], tmp_path: Path
) -> None:
    tiered.cli("accounts", "a", "--tier", "gold", "--create")
    tiered.cli("accounts", "b", "--pause", "--create")
    tiered.stop()

    serve = ["serve", "--data", data, *ANY_PORTS]
    elsewhere = f"rocksdb:{tmp_path / 'elsewhere'}"
    assert "give --queue gold=URL" in refusal(*serve)
    assert "has been using" in refusal(*serve, "--queue", f"gold={elsewhere}")
    assert "would leave behind" in refusal(*serve, *gold, "--queue", f"default={elsewhere}")
    assert "out of reach" in refusal("accounts", "a", "--data", data)
    assert "paused" in levee("accounts", "b", "--data", data).stdout


def test_a_stopped_queue_is_relocated_with_its_directory(
    start_server: StartServer, data: Path, gold: list[str], tmp_path: Path
) -> None:
    check_relocation(start_server, data, gold, f"rocksdb:{tmp_path / 'new'}")


def test_only_a_peers_call_may_be_larger_than_a_request(server):
    def refusal_of(service, method, **fields):
        with pytest.raises(grpc.RpcError) as refused:
            getattr(StockClient(server.grpc_address, f"levee.v1.{service}"), method)(**fields)
        return refused.value.code()

    too_large = grpc.StatusCode.RESOURCE_EXHAUSTED
    assert refusal_of("Jobs", "MergeJobs", batch=bytes(32 << 20)) == too_large
    assert refusal_of("QueuePeers", "CallPeer", request=b"\xff" * (32 << 20)) != too_large
    assert refusal_of("QueuePeers", "CallPeer", request=b"\xff" * (33 << 20)) == too_large
