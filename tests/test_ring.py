"""Several Levee nodes over one keyspace."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from cql_support import ACCESS, needs_cql
from harness import ANY_PORTS, channel_path, levee, wait_until
from migration_support import migrate
from ring_support import channel_owned_by, members, node_id, owner, writer_of
from stock_grpc import StockClient
from test_large_replies import check_large_batch
from traffic import Traffic

from scripts.ports import free_ports

FORWARDED = "levee_forwarded_total"


@pytest.fixture
def nodes(start_node):
    return [start_node(number, "--node-id", number) for number in range(3)]


def test_peers_need_a_shared_store(data):
    done = levee("serve", "--data", data, *ANY_PORTS, "--peers", "127.0.0.1:1", check=False)
    assert done.returncode == 2
    assert "--peers needs a store that all the nodes share" in done.stderr


def test_a_lone_node_is_a_ring_of_one(server):
    assert f"c belongs to node 0 at {server.grpc_address}" in server.cli("ring", "c").stdout


@needs_cql
def test_servers_that_start_together_with_no_flag_lose_nothing_and_keep_the_promises(start_node):
    with ThreadPoolExecutor(12) as pool:
        servers = list(pool.map(start_node, "abc"))
        assert len({node_id(server) for server in servers}) == 3

        def write(client):
            http = servers[client % 3].http()
            own = [http.send("c", f"{client} {number}") for number in range(50)]
            return own + [http.send("c", "shared", nonce=str(number)) for number in range(20)]

        sent = {each["id"]: each for part in pool.map(write, range(12)) for each in part}
        assert len(sent) == 12 * 50 + 20
        assert servers[0].http().history("c") == [sent[id_] for id_ in sorted(sent, key=int)]

        def edit(client, id_):
            body = {"content": f"edit {client}", "if_version": id_}
            path = channel_path("c", f"messages/{id_}")
            return servers[client].http().request("PATCH", path, body)[0]

        for id_ in list(sent)[:20]:
            assert sorted(pool.map(edit, range(3), [id_] * 3)) == [200, 409, 409]


@needs_cql
def test_no_request_fails_while_a_deploy_overlaps(start_node):
    old = start_node("old")
    servers = [old]

    with Traffic(servers, [f"deploy-{number}" for number in range(6)]).running() as traffic:
        new = start_node("new")
        traffic.let_it_write()
        servers[0] = new
        traffic.let_it_write()
        old.stop()

    traffic.check(new)


@needs_cql
def test_no_item_of_a_batch_fails_while_a_node_leaves(start_node):
    staying, leaving = start_node("staying"), start_node("leaving")
    batch = [{"channel_id": f"b{n}", "author_id": "u1", "content": "hello"} for n in range(20)]

    def send_until_it_has_left():
        http = staying.http()
        while leaving.process.returncode is None:
            entries = http.call("POST", "/v1/messages/batch", {"messages": batch})["messages"]
            assert [each for each in entries if "error" in each] == []

    with ThreadPoolExecutor() as pool:
        senders = [pool.submit(send_until_it_has_left) for _ in range(4)]
        wait_until(lambda: staying.http().metric(FORWARDED) > 100)
        leaving.stop()
        for sender in senders:
            sender.result()


@needs_cql
def test_every_node_takes_every_request_and_the_owner_serves_it_in_one_hop(nodes):
    https = [node.http() for node in nodes]
    channel = channel_owned_by(nodes[2])

    sent = [http.send(channel, "hello") for http in https]
    assert [writer_of(message) for message in sent] == [2, 2, 2]
    assert [http.metric(FORWARDED) for http in https] == [1, 1, 0]

    assert [http.history(channel) for http in https] == [sent] * 3
    assert [http.metric("levee_message_reads_total") for http in https] == [1, 1, 1]
    assert [http.metric("levee_store_reads_total") for http in https] == [0, 0, 3]
    assert https[0].request("GET", channel_path(channel, "messages/1"))[0] == 404

    batch = [{"channel_id": f"b{n % 10}", "author_id": "u1", "content": str(n)} for n in range(30)]
    entries = https[1].call("POST", "/v1/messages/batch", {"messages": batch})["messages"]
    assert [entry["content"] for entry in entries] == [each["content"] for each in batch]
    assert all(writer_of(entry) == owner(https[0], entry["channel_id"]) for entry in entries)

    shown = nodes[1].cli_json("ring")["members"]
    assert [each["address"] for each in shown if each["up"]] == [n.grpc_address for n in nodes]


@needs_cql
def test_a_large_batch_succeeds_through_a_node_that_forwards_it(nodes):
    http = nodes[0].http()
    check_large_batch(StockClient(nodes[0].grpc_address), http, channel_owned_by(nodes[1]))


@needs_cql
def test_a_caller_that_says_it_is_a_peer_still_reaches_the_owner(nodes):
    send = {"channel_id": channel_owned_by(nodes[2]), "author_id": "u1", "content": "hello"}
    rpc = StockClient(nodes[0].grpc_address)
    rpc.metadata = [("levee-forwarded", "protobuf")]

    assert writer_of({"id": rpc.SendMessage(**send).id}) == 2
    assert writer_of({"id": rpc.SendMessages(messages=[send]).messages[0].message.id}) == 2
    rpc.ListMessages(channel_id=send["channel_id"])
    assert nodes[0].http().metric("levee_store_reads_total") == 0
    rpc.channel.close()


@needs_cql
def test_a_fourth_node_takes_about_a_quarter_and_its_streams_follow(nodes, start_node):
    http = nodes[0].http()
    channels = [f"grow-{number}" for number in range(1000)]
    before = {channel: owner(http, channel) for channel in channels}

    rpc = StockClient(nodes[1].grpc_address)
    streams = {channel: rpc.WatchChanges(channel_id=channel) for channel in channels[:20]}
    for stream in streams.values():
        next(stream)

    fourth = start_node(3, "--node-id", 3)
    moved = [channel for channel in channels if owner(http, channel) != before[channel]]
    assert 200 < len(moved) < 300
    assert {owner(fourth.http(), channel) for channel in moved} == {3}

    for channel, stream in streams.items():
        sent = http.send(channel, "news")
        assert next(stream).changes[0].message.id == int(sent["id"])
    rpc.channel.close()


@needs_cql
def test_a_node_id_that_is_taken_is_refused_and_disturbs_nobody(nodes, url, tmp_path):
    arguments = ["--data", tmp_path / "twin", "--messages", url, *ANY_PORTS, "--node-id", 2]
    done = levee("serve", *arguments, check=False, env=ACCESS)

    assert done.returncode == 1
    assert f"node ID 2 is already in use by the node at {nodes[2].grpc_address}" in done.stderr
    assert writer_of(nodes[0].http().send(channel_owned_by(nodes[2]), "hello")) == 2


@needs_cql
def test_a_node_that_crashed_gets_its_id_again_in_its_folder_or_by_name(start_node):
    start_node("other")
    server = start_node("crashing")
    first_id = node_id(server)

    server.kill()
    server.start()
    assert writer_of(server.http().send(channel_owned_by(server), "again")) == first_id

    server.kill()
    assert node_id(start_node("elsewhere", "--node-id", first_id)) == first_id


@needs_cql
def test_a_node_that_has_lost_its_claim_draws_no_more_ids_under_it(start_node):
    frozen = start_node("frozen", "--node-id", 7)
    frozen.process.send_signal(signal.SIGSTOP)
    successor = start_node("successor", "--node-id", 7)
    frozen.process.send_signal(signal.SIGCONT)

    body = {"author_id": "u1", "content": "hello"}
    frozen.http().request("POST", channel_path("c"), body)

    wait_until(lambda: "node ID 7 is already in use" in "".join(frozen.log))
    frozen.http().send("c", "through the successor")
    assert frozen.http().metric(FORWARDED) == len(successor.http().history("c"))


@needs_cql
def test_nodes_that_listen_everywhere_find_their_addresses(start_node):
    ports = free_ports(2)
    first = start_node(0, "--insecure", grpc=f"0.0.0.0:{ports[0]}")
    start_node(1, "--insecure", "--peers", f"127.0.0.2:{ports[1]}", grpc=f"0.0.0.0:{ports[1]}")

    shown = {each["address"] for each in members(first.http()) if each["up"]}
    assert shown == {f"127.0.0.1:{ports[0]}", f"127.0.0.2:{ports[1]}"}


@needs_cql
def test_a_node_that_cannot_call_the_others_writes_nothing_until_they_have_gone(start_node):
    old = start_node("old", env={"LEVEE_TOKENS": "admin:" + "o" * 32})
    new = start_node("new", env={"LEVEE_TOKENS": "admin:" + "n" * 32})
    http = new.http(headers={"Authorization": "Bearer " + "n" * 32})

    status, reply = http.request("POST", channel_path("c"), {"author_id": "u1", "content": "early"})
    assert (status, reply["error"]["code"]) == (503, "unavailable")
    assert "refuses this node" in "".join(new.log)

    old.stop()
    sent = wait_until(lambda: len(members(http)) == 1 and http.send("c", "alone"))
    assert http.history("c") == [sent]


@needs_cql
def test_the_next_node_serves_while_the_owner_is_frozen_or_dead(nodes):
    http = nodes[0].http()
    channel = channel_owned_by(nodes[2])
    sent = [http.send(channel, "before")]

    nodes[2].process.send_signal(signal.SIGSTOP)
    assert http.history(channel) == sent
    nodes[2].process.send_signal(signal.SIGCONT)
    wait_until(lambda: all(each["up"] for each in members(http)))

    nodes[2].kill()
    assert http.history(channel) == sent
    sent.append(http.send(channel, "without it"))

    nodes[2].start()
    sent.append(http.send(channel, "after"))
    assert [writer_of(message) == 2 for message in sent] == [True, False, True]
    assert nodes[1].http().history(channel) == sent


@needs_cql
def test_a_forwarded_long_poll_hears_of_a_write_through_another_node(nodes):
    http = nodes[0].http()
    channel = channel_owned_by(nodes[2])
    changes = channel_path(channel, "changes")
    cursor = http.call("GET", changes)["cursor"]

    with ThreadPoolExecutor() as pool:
        poll = pool.submit(http.call, "GET", changes, after=cursor, wait_ms=300_000)
        sent = nodes[1].http().send(channel, "news")
        assert poll.result()["changes"] == [{"type": "sent", "message": sent}]


@needs_cql
def test_a_command_on_a_stopped_folder_never_writes_beside_a_server(start_node, url, tmp_path):
    moved = start_node("moved", messages=None)
    for step in [["start", "--to", url, "--wait"], ["verify", "--wait"], ["cutover"], ["finish"]]:
        migrate(moved, *step)
    moved.stop()
    send = ["send", "--data", tmp_path / "moved", "c", "hello", "--author", "u1"]

    server = start_node("serving")
    assert "give --server instead of --data" in levee(*send, check=False, env=ACCESS).stderr

    server.stop()
    levee(*send, env=ACCESS)
    server.start()
    assert [each["content"] for each in server.http().history("c")] == ["hello"]
