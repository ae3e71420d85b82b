"""What the tests of moves and relocations share, on any engine."""

from collections.abc import Callable
from pathlib import Path

from harness import ANY_PORTS, Server, levee, wait_until
from job_client import Jobs
from job_traffic import Json

StartServer = Callable[..., Server]


def refusal(*arguments: object, status: int = 1) -> str:
    done = levee(*arguments, check=False)
    assert done.returncode == status, done.stderr
    return str(done.stderr)


def add_backlog(server: Server, account: str, thousands: int) -> None:
    """Jobs that JobTraffic's workers don't ask for, so that a move has something to copy."""
    jobs = Jobs(server.http())
    for _ in range(thousands):
        jobs.enqueue(*[{"account": account, "function": "backlog", "payload": "x" * 200}] * 1000)


def take_backlog(server: Server) -> int:
    """Completes those jobs, and counts them."""
    http = server.http()
    ids = []
    while jobs := Jobs(http).lease(functions=["backlog"], max_jobs=1000):
        http.call("POST", "/v1/jobs/complete", {"jobs": [{"lease": job["lease"]} for job in jobs]})
        ids += [job["id"] for job in jobs]

    assert len(set(ids)) == len(ids)
    return len(ids)


def settled(server: Server, account: str) -> Json:
    """The account, once its move has ended."""
    http = server.http()

    def if_at_rest() -> Json | None:
        found = http.call("GET", f"/v1/accounts/{account}")
        return None if "moving_to" in found else found

    return wait_until(if_at_rest)


def check_relocation(start_server: StartServer, data: Path, gold: list[str], url: str) -> None:
    """From a node with two tiers, a message and a job in flight, to the database at `url`."""
    old = start_server("--data", data, *gold, *ANY_PORTS)
    old.cli("accounts", "rich", "--tier", "gold", "--create")
    old.http().send("general", "hello")
    add_backlog(old, "plain", thousands=5)
    add_backlog(old, "rich", thousands=1)
    Jobs(old.http()).enqueue({"id": "in-flight"})
    (held,) = Jobs(old.http()).lease(functions=["f"], lease_ms=600_000)
    accounts = old.http().call("GET", "/v1/accounts")

    relocate = ["shards", "relocate", "--data", data, "--to", url]
    assert str(data) in refusal(*relocate), "the folder is in use"
    old.kill()
    assert f"default={url}" in levee(*relocate).stdout

    assert "already been relocated" in refusal(*relocate)
    assert "has been relocated" in refusal("serve", "--data", data, *gold, *ANY_PORTS)
    assert "has been relocated" in refusal("accounts", "--data", data)
    assert "hello" in levee("history", "general", "--data", data).stdout

    new = start_server("--data", data, *gold, "--queue", f"default={url}", *ANY_PORTS)
    assert new.http().call("GET", "/v1/accounts") == accounts
    assert Jobs(new.http()).report("complete", held) == {}
    assert Jobs(new.http()).get("in-flight")["state"] == "completed"
    assert take_backlog(new) == 6000
