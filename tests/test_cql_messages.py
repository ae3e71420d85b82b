"""The real binary on the cluster that LEVEE_TEST_CQL names."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from cql_support import needs_cql
from harness import channel_path

# These run again here, where `server` stands on the cluster.
from test_cursors import (  # noqa: F401
    test_a_purge_tells_the_id_and_time_that_it_used,
    test_imported_ids_that_look_like_unix_times_are_ids,
)
from test_http_messages import (  # noqa: F401
    test_a_batch_keeps_its_order_and_fails_item_by_item,
    test_a_long_poll_ends_with_a_change_or_its_time,
    test_a_message_comes_back_as_it_was_sent,
    test_a_nonce_gives_the_same_message_after_a_restart_and_never_revives_it,
    test_a_page_of_huge_messages_is_cut_short_with_its_cursor,
    test_delete_bulk_delete_and_purge,
    test_pages_lie_before_after_and_around_their_cursor,
    test_the_feed_tells_each_kind_of_change,
)
from test_import_export import test_history_goes_in_and_comes_back_in_order  # noqa: F401
from test_import_words import (  # noqa: F401
    test_importing_again_completes_what_was_stored_empty_and_not_changed_since,
)

pytestmark = needs_cql

BATCH = 1000


@pytest.fixture
def server(start_node):
    return start_node(0)


def test_a_delete_wins_over_an_edit_that_races_it_on_another_node(start_node):
    deleter, editor = start_node(1).http(), start_node(2).http()

    with ThreadPoolExecutor() as pool:
        for _ in range(100):
            path = channel_path("c", f"messages/{deleter.send('c', 'hello')['id']}")
            edit = pool.submit(editor.request, "PATCH", path, {"content": "edited"})
            deleter.call("DELETE", path)

            assert edit.result()[0] in [200, 404]
            assert editor.request("GET", path)[0] == 404

    assert editor.history("c") == []


@pytest.mark.timeout(600)
def test_a_survivor_is_found_behind_200_000_deleted_messages(http):
    survivor = http.send("c", "the survivor")

    # Each ID is deleted by itself, twice as many as the tombstones at which Cassandra gives up.
    batch = {"messages": [{"channel_id": "c", "author_id": "u1", "content": "spam"}] * BATCH}
    for _ in range(200_000 // BATCH):
        ids = [sent["id"] for sent in http.call("POST", "/v1/messages/batch", batch)["messages"]]
        http.call("POST", channel_path("c", "messages/bulk-delete"), {"ids": ids})

    assert http.history("c") == [survivor]

    pages = [http.page("c", after="0")]
    while "newer" in pages[-1]:
        pages.append(http.page("c", after=pages[-1]["newer"]))
    assert [message for page in pages for message in page["messages"]] == [survivor]
