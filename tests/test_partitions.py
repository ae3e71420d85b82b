"""`levee partitions`, on both engines."""

from datetime import UTC, datetime, timedelta

from cql_support import ACCESS, needs_cql, shared_session, temporary_keyspace
from harness import ANY_PORTS, channel_path, levee

EPOCH = datetime(2015, 1, 1, tzinfo=UTC)
ROW_OVERHEAD = 16 + len("u1")


def store(http, channel, offsets, content="x"):
    """Puts a message at each offset from the start of 2015, where buckets are counted from."""
    message = {"channel_id": channel, "author_id": "u1", "content": content}
    messages = [message | {"timestamp": (EPOCH + offset).isoformat()} for offset in offsets]
    http.call("POST", "/v1/messages/import", {"messages": messages})


def store_a_wide_and_a_sparse_channel(http):
    store(http, "wide", [timedelta(hours=hour) for hour in range(40)], "x" * 100_000)
    store(http, "sparse", [timedelta(days=day) for day in (-1, 0, 1, 25)])


def survey(server, *arguments):
    return server.cli_json("partitions", *arguments)


def rows_by_partition(found):
    return {(each["channel_id"], each["start"][:10]): each["rows"] for each in found["largest"]}


def test_sizes_are_counted_for_each_channel_and_bucket(server, http):
    store_a_wide_and_a_sparse_channel(http)

    found = survey(server)
    assert rows_by_partition(found) == {
        ("wide", "2015-01-01"): 40,
        ("sparse", "2014-12-22"): 1,
        ("sparse", "2015-01-01"): 2,
        ("sparse", "2015-01-21"): 1,
    }
    assert found["largest"][0]["bytes"] == 40 * (100_000 + ROW_OVERHEAD)
    assert [size["partitions"] for size in found["sizes"]] == [3, 0, 0, 0, 1, 0, 0, 0]
    assert (found["channels"], found["too_wide"]) == (2, 0)
    assert survey(server, "sparse", "--bucket", "1d")["partitions"] == 4


def test_a_bucket_that_is_too_wide_gets_a_warning_with_one_that_fits(server, http, data):
    store_a_wide_and_a_sparse_channel(http)
    server.stop()

    report = levee("partitions", "--data", data, "--max-mb", 1).stdout
    assert "warning: a bucket of 10d is too wide for 'wide': try --bucket 9h" in report
    assert "for 'sparse'" not in report
    assert (
        "warning" not in levee("partitions", "--data", data, "--max-mb", 1, "--bucket", "9h").stdout
    )


def test_a_survey_of_many_calls_counts_everything_once(server, http):
    store(http, "long", [timedelta(seconds=second) for second in range(25_000)])
    batch = [{"channel_id": f"c{n}", "author_id": "u1", "content": ""} for n in range(450)]
    sent = http.call("POST", "/v1/messages/batch", {"messages": batch})["messages"]
    http.call("DELETE", channel_path("c0", f"messages/{sent[0]['id']}"))

    found = survey(server)
    assert (found["channels"], found["partitions"], found["rows"]) == (451, 451, 25_450)
    assert (len(found["largest"]), found["largest"][0]["rows"]) == (20, 25_000)
    assert "there are more" in server.cli("partitions", "--max-rows", 1).stdout


def test_an_empty_store_and_bad_input(server, http):
    assert server.cli("partitions").stdout.startswith("partitions  0\n")
    assert (
        "--bucket must be hours or days"
        in server.cli("partitions", "--bucket", 5, check=False).stderr
    )

    for name, value in [("cursor", "AAAA"), ("cursor", ""), ("bucket_hours", 0), ("max_bytes", 0)]:
        status, reply = http.request("GET", "/v1/partitions", **{name: value})
        assert (status, reply["error"]["message"].split()[0]) == (400, name)


@needs_cql
def test_on_cql_they_are_the_tables_own_partitions(start_server, data):
    with temporary_keyspace() as url, shared_session() as session:
        start_server(
            "--data", data, *ANY_PORTS, "--messages", f"{url}?bucket=1d", env=ACCESS
        ).stop()
        server = start_server("--data", data, *ANY_PORTS, "--messages", url, env=ACCESS)
        store_a_wide_and_a_sparse_channel(server.http())

        counted = session.execute(
            f"SELECT channel_id, bucket, COUNT(*) FROM {url.split('/')[-1]}.messages "
            "GROUP BY channel_id, bucket"
        )
        found = survey(server)
        assert found["store_bucket_hours"] == 24
        assert rows_by_partition(found) == {
            (channel, f"{EPOCH + timedelta(days=bucket):%Y-%m-%d}"): rows
            for channel, bucket, rows in counted
        }
