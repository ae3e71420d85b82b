"""The job queue on a real FoundationDB, shared by several servers."""

import os
import secrets
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from access_support import WITH_TOKENS, Certificate, bearer
from fdb_support import fresh_fdb_url, needs_fdb, needs_fdbserver
from harness import ANY_PORTS, levee, wait_until
from job_client import Jobs
from job_traffic import JobTraffic
from shard_support import add_backlog, check_relocation, refusal, settled, take_backlog

from scripts.foundationdb import temporary_cluster

ACCOUNTS = ["a", "b", "c"]
SHARDS = 12
LONG_WAIT_MS = 50_000


@pytest.fixture
def start_servers(start_server, tmp_path):
    def start(count, **urls_by_tier):
        tiers = [f"--queue={tier}={url}" for tier, url in urls_by_tier.items()]
        return [
            start_server("--data", tmp_path / str(number), *tiers, *ANY_PORTS)
            for number in range(count)
        ]

    return start


@pytest.fixture
def fdbserver():
    with temporary_cluster() as cluster:
        yield cluster


@pytest.fixture
def three_fdbservers():
    with temporary_cluster(3) as cluster:
        yield cluster


def test_a_client_library_that_does_not_load_is_named(data, tmp_path):
    (tmp_path / "fdb.cluster").write_text("levee:test@127.0.0.1:1\n")
    (tmp_path / "libfdb_c.so").write_text("")
    serve = ["serve", "--data", data, *ANY_PORTS, f"--queue=default=fdb:{tmp_path}/fdb.cluster"]

    done = levee(*serve, check=False, env={"LD_LIBRARY_PATH": os.fspath(tmp_path)})
    assert done.returncode == 1
    assert "install the foundationdb-clients package" in done.stderr


@needs_fdb
def test_a_job_enqueued_through_one_server_wakes_a_poll_on_another(start_servers):
    first, second = start_servers(2, default=fresh_fdb_url())

    with ThreadPoolExecutor() as pool:
        poll = pool.submit(Jobs(second.http()).lease, wait_ms=50_000)
        time.sleep(0.5)
        assert not poll.done()

        Jobs(first.http()).enqueue({"id": "x", "payload": "p" * 1_000_000})
        (job,) = poll.result()

    assert (job["id"], len(job["payload"])) == ("x", 1_000_000)
    assert Jobs(first.http()).report("complete", job) == {}
    assert Jobs(second.http()).get("x")["state"] == "completed"


@needs_fdb
def test_a_rate_limit_holds_across_servers(start_servers):
    servers = start_servers(3, default=fresh_fdb_url())
    limit = {"rate_limit": {"limit": 1, "period_ms": 3_600_000, "burst": 5}}
    servers[0].http().call("PATCH", "/v1/accounts/default/functions/f", limit)
    Jobs(servers[1].http()).enqueue(*[{}] * 30)

    def lease(server):
        return Jobs(server.http()).lease(wait_ms=2000, lease_ms=600_000)

    leased = []

    def has_leased_the_burst():
        with ThreadPoolExecutor(12) as pool:
            leased.extend(job for jobs in pool.map(lease, servers * 4) for job in jobs)
        return len(leased) >= 5

    wait_until(has_leased_the_burst)
    assert len(leased) == 5


@needs_fdb
def test_large_batches_get_through_beside_another_servers_small_requests(start_servers):
    bulk, *others = start_servers(3, default=fresh_fdb_url())

    with JobTraffic(others, ["busy"]).running():
        jobs = [{"account": "busy", "id": f"bulk-{n}", "key": str(n % 50)} for n in range(500)]
        items = Jobs(bulk.http()).enqueue(*jobs)
        assert items == [{"id": job["id"], "duplicate": False} for job in jobs]


@needs_fdbserver
def test_three_servers_keep_the_promises_while_fdbserver_and_one_of_them_are_killed(
    fdbserver, start_servers
):
    servers = start_servers(3, default=f"fdb:{fdbserver.cluster_file}?timeout_ms=6000")

    with JobTraffic(servers, ACCOUNTS).running() as traffic:
        fdbserver.kill()
        traffic.wait_for(lambda: traffic.failed_enqueues > 0)
        fdbserver.start()
        traffic.let_it_work()

        servers[2].kill()
        traffic.let_it_work()
        servers[2].start()

    print(f"{len(traffic.acknowledged)} jobs, {traffic.failed_enqueues} enqueues repeated")
    for server in servers:
        server.stop()


@needs_fdb
def test_no_enqueue_fails_on_three_servers_while_an_account_moves(start_servers):
    servers = start_servers(3, default=fresh_fdb_url(), gold=fresh_fdb_url())
    add_backlog(servers[0], "mover", thousands=2)

    with JobTraffic(servers, ["mover", "bystander"]).running() as traffic:
        for server, tier in zip(servers, ["gold", "default", "gold"], strict=True):
            server.cli("accounts", "mover", "--tier", tier)
            assert settled(server, "mover")["tier"] == tier
            traffic.let_it_work()

    assert traffic.failed_enqueues == 0
    assert take_backlog(servers[1]) == 2000


@needs_fdb
def test_another_server_finishes_the_move_of_one_that_is_killed(start_servers):
    doomed, survivor = start_servers(2, default=fresh_fdb_url(), gold=fresh_fdb_url())
    add_backlog(doomed, "mover", thousands=5)

    assert "moving_to" in doomed.http().call("PATCH", "/v1/accounts/mover", {"tier": "gold"})
    doomed.kill()

    assert settled(survivor, "mover")["tier"] == "gold"
    assert take_backlog(survivor) == 5000


@needs_fdb
def test_an_account_moves_between_an_embedded_tier_and_foundationdb(start_servers):
    (server,) = start_servers(1, gold=fresh_fdb_url())
    add_backlog(server, "mover", thousands=2)

    with JobTraffic([server], ["mover", "bystander"]).running() as traffic:
        for tier in ["gold", "default"]:
            server.cli("accounts", "mover", "--tier", tier)
            assert settled(server, "mover")["tier"] == tier
            traffic.let_it_work()

    assert traffic.failed_enqueues == 0
    assert take_backlog(server) == 2000


@needs_fdb
def test_a_second_server_is_refused_a_tier_that_is_anothers_embedded_one(start_servers, tmp_path):
    shared = fresh_fdb_url()
    (first,) = start_servers(1, default=shared, gold=f"rocksdb:{tmp_path / 'gold'}")
    first.cli("accounts", "a", "--tier", "gold", "--create")

    second = ["serve", "--data", tmp_path / "second", *ANY_PORTS, f"--queue=default={shared}"]
    assert "give --queue gold=URL" in refusal(*second)
    assert "has been using" in refusal(*second, f"--queue=gold=rocksdb:{tmp_path / 'other'}")


@needs_fdb
def test_an_embedded_queue_is_relocated_with_its_directory(start_server, data, tmp_path):
    gold = ["--queue", f"gold=rocksdb:{tmp_path / 'gold'}"]
    check_relocation(start_server, data, gold, fresh_fdb_url())


def fill_shards(http):
    """Makes twelve shards, each with an account that is named after it. Gives the accounts."""
    while len(shards := http.call("GET", "/v1/shards")["shards"]) < SHARDS:
        http.call("POST", "/v1/shards", {})

    for shard in shards:
        http.call("POST", f"/v1/accounts/in-{shard['id']}/move", {"shard": shard["id"]})
    wait_until(lambda: not http.call("GET", "/v1/shards")["moves"])
    return [f"in-{shard['id']}" for shard in shards]


def scheduling_servers(http):
    """The address of each shard's server, or None, by the shard's ID."""
    return {shard["id"]: shard.get("server") for shard in http.call("GET", "/v1/shards")["shards"]}


def divided_among(addresses, http):
    """Gives `scheduling_servers` once those have all the shards, each at least a quarter."""

    def if_divided():
        servers = scheduling_servers(http)
        counts = Counter(servers.values())
        return counts.keys() == set(addresses) and min(counts.values()) >= SHARDS / 4 and servers

    return wait_until(if_divided)


def addresses_of(servers):
    return [server.grpc_address for server in servers]


def an_account_on_each(servers):
    http = servers[0].http()
    fill_shards(http)
    division = divided_among(addresses_of(servers), http)
    return list({server: f"in-{shard}" for shard, server in division.items()}.values())


def lease_all(http, count):
    leased = []
    while len(leased) < count:
        jobs = Jobs(http).lease(max_jobs=count, lease_ms=600_000, wait_ms=LONG_WAIT_MS)
        assert jobs, f"only {len(leased)} of {count} jobs came"
        leased += jobs
    return leased


def pass_jobs_around(clients, accounts):
    """A job of each account comes in through each server, and leaves through the other two."""
    for turn, producer in enumerate(clients):
        worker, reporter = (clients[(turn + step) % len(clients)] for step in (1, 2))
        Jobs(producer).enqueue(*({"account": account, "id": str(turn)} for account in accounts))

        leased = lease_all(worker, len(accounts))
        assert sorted(job["account"] for job in leased) == sorted(accounts)
        for job in leased:
            assert Jobs(reporter).report("complete", job) == {}
            assert Jobs(producer).get(job["id"], job["account"])["state"] == "completed"


def total(clients, metric):
    return sum(client.metric(metric) for client in clients)


def peer_calls(clients):
    return total(clients, 'levee_request_seconds_count{operation="CallPeer"}')


@needs_fdb
def test_three_servers_divide_twelve_shards_and_each_shows_it(start_servers):
    servers = start_servers(3, default=fresh_fdb_url())
    fill_shards(servers[0].http())

    def prints_what_it_serves(server):
        division = divided_among(addresses_of(servers), server.http())
        header, *rows = (line.split() for line in server.cli("shards").stdout.splitlines())
        return header[-1] == "SERVER" and {row[0]: row[-1] for row in rows} == division

    wait_until(lambda: all(map(prints_what_it_serves, servers)))


@needs_fdb
def test_any_server_takes_any_request_and_a_job_is_counted_once(start_servers):
    servers = start_servers(3, default=fresh_fdb_url())
    clients = [server.http() for server in servers]
    accounts = an_account_on_each(servers)

    pass_jobs_around(clients, accounts)
    assert peer_calls(clients) > 0
    for event in ["enqueued", "leased", "completed"]:
        assert total(clients, f'levee_jobs_total{{event="{event}"}}') == 9, event
    assert [client.metric("levee_job_wait_seconds_count") for client in clients] == [3, 3, 3]

    first, second, third = map(Jobs, clients)
    for account in accounts:
        first.enqueue({"account": account, "id": "x"})
        (job,) = second.lease(wait_ms=LONG_WAIT_MS)
        assert third.report("extend", job) == {}
        assert first.report("fail", job, permanent=True) == {}
        assert second.http.call("POST", f"/v1/accounts/{account}/jobs/redrive", {})["redriven"] == 1

        (job,) = third.lease(wait_ms=LONG_WAIT_MS)
        assert first.report("release", job) == {}
        second.http.call("PATCH", f"/v1/accounts/{account}", {"paused": True})
        assert [each.lease() for each in (first, second, third)] == [[], [], []]

        third.http.call("DELETE", f"/v1/accounts/{account}/jobs/x")
        assert first.get("x", account)["state"] == "cancelled"


@needs_fdb
def test_the_largest_batch_and_the_largest_lease_pass_between_servers(start_servers):
    servers = start_servers(2, default=fresh_fdb_url())
    clients = [server.http() for server in servers]
    http = clients[0]
    fill_shards(http)
    division = divided_among(addresses_of(servers), http)
    remote = next(f"in-{shard}" for shard, at in division.items() if at == servers[1].grpc_address)

    payload = "p" * ((1 << 20) - 100)
    items = Jobs(http).enqueue(*[{"account": remote, "payload": payload}] * 32)
    leased = lease_all(http, 32)

    assert sorted(job["id"] for job in leased) == sorted(item["id"] for item in items)
    assert all(job["payload"] == payload for job in leased)
    assert peer_calls(clients) > 0
    assert total(clients, 'levee_shed_total{limit="requests"}') == 0


@needs_fdb
def test_a_killed_servers_shards_go_to_the_others(start_servers):
    servers = start_servers(3, default=fresh_fdb_url())
    *survivors, doomed = servers

    with JobTraffic(servers, an_account_on_each(servers)).running() as traffic:
        doomed.kill()
        divided_among(addresses_of(survivors), survivors[0].http())
        traffic.let_it_work()

        doomed.start()
        wait_until(lambda: doomed.grpc_address in scheduling_servers(doomed.http()).values())


@needs_fdb
def test_a_server_gives_up_its_shards_before_it_stops(start_servers):
    servers = start_servers(3, default=fresh_fdb_url())
    *others, leaver = servers

    with JobTraffic(servers, an_account_on_each(servers)).running():
        leaver.stop()
        assert leaver.grpc_address not in scheduling_servers(others[0].http()).values()
        divided_among(addresses_of(others), others[0].http())


@needs_fdb
def test_servers_call_each_other_with_their_token_over_tls(start_server, tmp_path):
    certificate = Certificate(tmp_path / "tls")
    flags = [f"--queue=default={fresh_fdb_url()}", *certificate.flags, "--tls-ca", certificate.path]
    servers = [
        start_server("--data", tmp_path / name, *flags, *ANY_PORTS, env=WITH_TOKENS)
        for name in "abc"
    ]
    clients = [each.http(headers=bearer("admin"), tls=certificate.trusting()) for each in servers]
    accounts = fill_shards(clients[0])
    divided_among(addresses_of(servers), clients[0])

    pass_jobs_around(clients, accounts)
    assert peer_calls(clients) > 0


@needs_fdb
def test_servers_whose_tokens_do_not_fit_each_other_still_serve_every_shard(start_server, tmp_path):
    flags = [f"--queue=default={fresh_fdb_url()}", *ANY_PORTS]
    clients = []
    for name in "abc":
        token = secrets.token_hex(16)
        server = start_server("--data", tmp_path / name, *flags, "--tokens", f"admin:{token}")
        clients.append(server.http(headers={"authorization": f"Bearer {token}"}))

    accounts = fill_shards(clients[0])
    refusals = 'levee_request_errors_total{code="unauthenticated",operation="CallPeer"}'
    wait_until(lambda: total(clients, refusals) > 0)

    pass_jobs_around(clients, accounts)
    assert peer_calls(clients) == 0


@needs_fdbserver
def test_a_server_on_every_interface_gives_the_one_that_leads_to_the_database(
    fdbserver, start_server, data
):
    flags = [f"--queue=default=fdb:{fdbserver.cluster_file}", "--http=127.0.0.1:0"]
    server = start_server("--data", data, *flags, "--grpc=0.0.0.0:0", env=WITH_TOKENS)
    http = server.http(headers=bearer("admin"))

    fill_shards(http)
    division = divided_among([server.grpc_address.replace("0.0.0.0", "127.0.0.1")], http)
    assert len(division) == SHARDS


@needs_fdbserver
def test_three_servers_keep_the_promises_while_one_of_three_fdbservers_is_killed(
    three_fdbservers, start_servers
):
    servers = start_servers(3, default=f"fdb:{three_fdbservers.cluster_file}")

    with JobTraffic(servers, an_account_on_each(servers)).running() as traffic:
        # The loss of a log makes the cluster recover, which interrupts the commits under way.
        three_fdbservers.process_with_role("log").kill()
        completed_before = len(traffic.completed_at)
        traffic.let_it_work(jobs=200)

    print(
        f"{len(traffic.acknowledged)} jobs acknowledged and {len(traffic.completed_at)} completed,",
        f"{completed_before} of them before the kill; {traffic.failed_enqueues} enqueues repeated",
    )
    assert traffic.completed_at.keys() == traffic.acknowledged
    for server in servers:
        server.stop()
