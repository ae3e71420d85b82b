"""Search on a shared store, which needs OpenSearch, and never gives a part as the whole."""

from cql_support import needs_cql
from erasure_support import erase
from harness import wait_until
from migration_support import complete, migrate
from ring_support import channel_owned_by, members
from search_support import found, refusal, search, texts_of, wait_to_find

pytestmark = needs_cql


def wait_for_members(nodes):
    wait_until(lambda: all(len(members(node.http())) == len(nodes) for node in nodes))


def test_any_node_finds_what_every_owner_stored_even_one_that_died(index_url, start_node):
    nodes = [start_node(number, "--node-id", number, "--search", index_url) for number in range(2)]
    wait_for_members(nodes)
    http = nodes[0].http()
    near, far = (channel_owned_by(node, "a/c") for node in nodes)

    for channel in [near, far]:
        http.send(channel, f"tide {channel}")
        http.send(channel, "tide erased", author_id="leaver")
    assert len(found(http, "tide", account="a")) == 4

    erase(http, user="leaver")
    for node in nodes:
        assert found(node.http(), "tide", account="a") == [f"tide {far}", f"tide {near}"]

    http.send(far, "tide last")
    nodes[1].kill()
    wait_to_find(http, ["tide last", f"tide {far}"], "tide", channel=far)


def test_a_node_without_opensearch_says_so_and_its_ring_claims_no_whole_answer(
    index_url, start_node
):
    nodes = [start_node("with", "--search", index_url), start_node("without")]
    wait_for_members(nodes)
    http = nodes[0].http()
    for node, text in zip(nodes, ["tide indexed", "tide missed"], strict=True):
        http.send(channel_owned_by(node, "a/c"), text)

    problem = refusal(nodes[1].http(), "tide", account="a")
    assert (problem.startswith("failed_precondition"), "--search" in problem) == (True, True)

    wait_until(lambda: texts_of(search(http, "tide", account="a")) == ["tide indexed"])
    assert search(http, "tide", account="a")["indexing"]

    nodes[1].stop()
    assert found(http, "tide", account="a") == ["tide missed", "tide indexed"]


def test_a_cutover_ends_embedded_search_and_a_rollback_resumes_it(start_node, url, tmp_path):
    server = start_node("node", messages=None)
    http = server.http()
    http.send("a/c", "tide before")
    assert found(http, "tide", account="a") == ["tide before"]

    migrate(server, "start", "--to", url, "--wait")
    migrate(server, "verify", "--wait")
    migrate(server, "cutover")
    http.send("a/c", "tide after")
    assert "--search" in refusal(http, "tide", account="a")

    migrate(server, "rollback")
    wait_to_find(http, ["tide after", "tide before"], "tide", account="a")

    complete(server)
    server.restart()
    assert not (tmp_path / "node/search").exists()
