"""The Python library as a package, and what the shared scenarios can't reach in it."""

import asyncio
import re
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.metadata import Distribution

import pytest
from access_support import Certificate
from client_support import PYTHON
from harness import ANY_PORTS, BINARY, ROOT, Server, environment
from levee import AsyncClient, Client, InvalidArgumentError, JobFailedError, Worker, types


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    server = Server("--data", tmp_path_factory.mktemp("python") / "data", *ANY_PORTS)
    yield f"http://{server.http_address}"
    server.stop()


def test_the_generated_files_of_both_libraries_are_up_to_date():
    command = [sys.executable, "-m", "scripts.clients", "--check", BINARY]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("source", ["path", "git"])
def test_it_installs_outside_the_checkout_and_runs_the_readme(source, server, tmp_path):
    repository, installed = tmp_path / "repository", tmp_path / "installed"
    shutil.copytree(PYTHON, repository / "clients/python", ignore=lambda *_: ["__pycache__"])
    requirement = str(repository / "clients/python")
    if source == "git":
        identity = "-c user.name=test -c user.email=test@localhost -c commit.gpgsign=false"
        for command in ["init", "add .", f"{identity} commit -m test"]:
            subprocess.run(["git", *command.split()], cwd=repository, check=True)
        requirement = f"git+file://{repository}#subdirectory=clients/python"

    # The pinned tools have its builder and httpx, so this needs no registry.
    flags = ["--no-index", "--no-deps", "--no-build-isolation", "--target", installed]
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, requirement], check=True)
    shutil.rmtree(repository)
    assert (installed / "levee/py.typed").exists()
    [metadata] = installed.glob("*.dist-info")
    assert [each[:5] for each in Distribution.at(metadata).requires] == ["httpx"]

    snippet = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    env = environment(LEVEE_URL=f"http://{server.http_address}", PYTHONPATH=str(installed))
    command = [sys.executable, "-u", "-c", snippet]
    program = subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True)
    try:
        assert program.stdout.readline() == "ann says: Lunch?\n"
        program.send_signal(signal.SIGINT)
        assert program.wait() == 0
    finally:
        program.kill()
    assert server.http().call("GET", "/v1/accounts/acme/jobs")["jobs"] == []


def test_mistakes_are_refused_at_once(address):
    with pytest.raises(ValueError, match="url must be like"):
        Client("localhost:7480")
    with pytest.raises(InvalidArgumentError) as caught:
        Client(address, token="hunter\n2").get_channel("general")
    assert "hunter" not in str(caught.value)

    with Client(address) as client:
        with pytest.raises(InvalidArgumentError, match="string or an integer"):
            client.get_message("general", float(2**60 + 1))
        with pytest.raises(InvalidArgumentError, match="reply_to"):
            client.send("general", author_id="ann", content="", reply_to=float(2**60 + 1))
        with pytest.raises(InvalidArgumentError, match="not JSON"):
            client.enqueue("f", {"ratio": float("nan")})
        with pytest.raises(RuntimeError, match="`with`"):
            iter(client.subscribe(["general"]))


def test_the_options_of_a_send_or_a_job_may_be_none(address):
    with Client(address) as client:
        options = dict.fromkeys(types.SendMessageBody.__optional_keys__)
        message = client.send("general", author_id="ann", content="hello", **options)
        assert message.keys() == {"id", "channel_id", "author_id", "content", "timestamp"}

        id = client.enqueue("plain", **dict.fromkeys(types.JobOptions.__optional_keys__))
        assert client.get_job("default", id)["state"] == "ready"


def test_it_checks_the_servers_certificate(start_server, data, tmp_path):
    certificate = Certificate(tmp_path / "tls")
    url = f"https://{start_server('--data', data, *ANY_PORTS, *certificate.flags).http_address}"

    assert Client(url, tls=certificate.trusting()).get_channel("a") == {"id": "a"}
    with pytest.raises(InvalidArgumentError, match="can't trust"):
        Client(url).get_channel("a")


def test_a_worker_in_a_thread_copes_with_odd_handlers(address, caplog):
    caplog.set_level("CRITICAL")  # pytest-xdist can't pass on a log that has a lone surrogate.

    def changes_a_steps_value(job):
        numbers = job.step.run("numbers", lambda: (1,))
        numbers.append(2)
        with suppress(BaseException):  # Even so, the job sleeps.
            job.step.sleep("nap", 1)
        return numbers

    def raises_odd_text(job):
        raise ValueError("\ud800" + "é" * 10_000)

    handlers = {
        "bytes": lambda job: list(job.payload),
        "steps": changes_a_steps_value,
        "not JSON": lambda job: {1, 2},
        "exits": lambda job: sys.exit(3),
        "odd text": raises_odd_text,
    }
    client = Client(address)
    ids = {name: client.enqueue(name, b"\x00\xff", max_attempts=1) for name in handlers}
    worker = Worker(client, handlers)
    thread = threading.Thread(target=worker.run)
    thread.start()

    try:
        assert client.result(ids["bytes"]) == [0, 255]
        assert client.result(ids["steps"]) == [1, 2]
        for name, cause in {"not JSON": "set", "exits": "SystemExit", "odd text": "éé"}.items():
            with pytest.raises(JobFailedError, match=cause):
                client.result(ids[name])
    finally:
        worker.stop()
        thread.join()


def test_steps_run_at_once_and_a_cancelled_worker_gives_its_job_back(address):
    async def scenario():
        recorded = asyncio.Event()

        async def fan_out(job):
            steps = [job.step.run(name, lambda name=name: asyncio.sleep(0, name)) for name in "abc"]
            await asyncio.gather(*steps)
            recorded.set()
            await asyncio.Event().wait()

        async with AsyncClient(address) as client:
            id = await client.enqueue("fan out")
            serving = asyncio.create_task(
                Worker(client, {"fan out": fan_out}, concurrency=1).serve()
            )
            await recorded.wait()
            serving.cancel()
            await asyncio.wait([serving])
            return await client.get_job("default", id)

    job = asyncio.run(scenario())
    assert (job["state"], job["attempt"]) == ("ready", 1)
    assert job["progress"] == {"steps": {"a": "a", "b": "b", "c": "c"}}
