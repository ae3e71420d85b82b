"""What the tests of `levee migrate` share."""

import json

from harness import levee, wait_until
from traffic import Traffic, import_history

CHANNELS = ["a", "b", "c"]


def run_migrate(server, *arguments):
    return levee("migrate", *arguments, "--server", server.grpc_address, "--json", check=False)


def migrate(server, *arguments):
    done = run_migrate(server, *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def refusal(server, *arguments, status=1):
    done = run_migrate(server, *arguments)
    assert done.returncode == status, done.stdout
    return done.stderr


def status_when(server, condition):
    http = server.http()
    return wait_until(lambda: condition(status := http.call("GET", "/v1/migration")) and status)


def complete(server):
    """From a finished copy to the end. The comparison must find nothing."""
    assert migrate(server, "verify", "--wait")["mismatches"] == 0
    assert migrate(server, "cutover")["phase"] == "cutover"
    assert migrate(server, "finish")["phase"] == "finished"


def move_under_load(servers, url):
    """Every phase and a rollback, with no failed request. Commands go to each node in turn."""
    first, last = servers[0], servers[-1]
    import_history(first, CHANNELS, 300)

    with Traffic(servers, CHANNELS).running() as traffic:
        assert migrate(first, "start", "--to", url, "--wait")["phase"] == "copied"
        assert migrate(last, "verify", "--wait")["phase"] == "verified"

        assert migrate(last, "cutover")["serving"] == url
        traffic.let_it_write()
        assert migrate(first, "rollback")["serving"] != url
        traffic.let_it_write()
        complete(last)

    traffic.check(last)
    return traffic


def move_with_the_copier_killed(server, url):
    """Each start of the server goes on from the checkpoints, with another parallelism."""
    import_history(server, [*CHANNELS, *map(str, range(20))], 300)

    with Traffic([server], CHANNELS, retries=True).running() as traffic:
        migrate(server, "start", "--to", url, "--rate", 300, "--parallelism", 1)
        copied = 0
        for parallelism in [3, 8, 2]:
            status = status_when(
                server, lambda s, n=copied: s.get("work", {}).get("records", 0) > n + 100
            )
            assert status["phase"] == "copy"
            copied = status["work"]["records"]

            server.kill()
            server.start()
            migrate(server, "resume", "--parallelism", parallelism)
            resumed = status_when(server, lambda s: s.get("work", {}).get("records"))
            assert resumed["work"]["records"] >= copied

        migrate(server, "resume", "--rate", 0, "--wait")
        complete(server)

    traffic.check(server)
    assert len(server.http().history("19")) == 300
