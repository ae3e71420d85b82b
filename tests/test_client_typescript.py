"""The TypeScript library as a package, and the cases that only it has."""

import json
import re
import shutil
import subprocess

import pytest
from client_support import TYPESCRIPT, build_typescript
from harness import ROOT, TIMEOUT_SECONDS, environment

QUIET_NPM = ["--prefer-offline", "--no-audit", "--no-fund", "--loglevel=error"]

# The library then sends its requests as it does in a browser.
WITH_FETCH = ["--import", "data:text/javascript,delete process.getBuiltinModule"]

TYPED_PROGRAM = """
import { Client, type Job, type Message, Worker } from "levee-client";

const client = new Client();
const sent: Message = await client.send("general", { author_id: "ann", content: "hello" });
// @ts-expect-error An ID is a string.
await client.getMessage("general", Number(sent.id));
// @ts-expect-error There is no such field.
await client.listPins("general", { limits: 1 });

const resize = (job: Job<{ width: number }>) => job.step.run("half", () => job.payload.width / 2);
new Worker(client, { resize }).stop();
"""


@pytest.fixture(autouse=True, scope="module")
def built():
    build_typescript()


def run(*command, cwd, **variables):
    env = environment(**variables)
    subprocess.run(command, cwd=cwd, env=env, check=True, timeout=5 * TIMEOUT_SECONDS)


def install(source, repository, app):
    """From a copy of the library's files, as a fresh clone has them."""
    library = repository / "clients/typescript"
    shutil.copytree(TYPESCRIPT, library, ignore=lambda *_: ["node_modules", "dist"])
    for name in ["package.json", ".gitignore"]:
        shutil.copy(ROOT / name, repository)

    if source == "path":
        wanted = str(library)
    elif source == "tarball":
        run("npm", "pack", *QUIET_NPM, cwd=library)
        [wanted] = library.glob("levee-client-*.tgz")
    else:
        identity = "-c user.name=test -c user.email=test@localhost -c commit.gpgsign=false"
        for command in ["init", "add .", f"{identity} commit -m test"]:
            run("git", *command.split(), cwd=repository)
        wanted = f"git+file://{repository}"

    app.mkdir()
    (app / "package.json").write_text("{}")
    run("npm", "install", *QUIET_NPM, wanted, cwd=app)
    if source != "path":  # npm links to a path.
        shutil.rmtree(repository)


@pytest.mark.parametrize("source", ["path", "tarball", "git"])
def test_it_installs_outside_the_checkout_and_runs_its_readme(source, server, http, tmp_path):
    app = tmp_path / "app"
    install(source, tmp_path / "repository", app)
    assert [each.name for each in (app / "node_modules").glob("[!.]*")] == ["levee-client"]

    (app / "typed.mts").write_text(TYPED_PROGRAM)
    flags = ["--strict", "--noEmit", "--module", "nodenext", "--skipDefaultLibCheck"]
    run(TYPESCRIPT / "node_modules/.bin/tsc", *flags, "typed.mts", cwd=app)

    snippet = re.search(r"```js\n(.*?)```", (TYPESCRIPT / "README.md").read_text(), re.DOTALL)[1]
    (app / "main.mjs").write_text(snippet)
    job = {"function": "resize", "id": "mine", "payload": {"width": 100}}
    http.call("POST", "/v1/jobs", {"jobs": [job]})

    env = environment(LEVEE_URL=f"http://{server.http_address}")
    with subprocess.Popen(["node", "main.mjs"], cwd=app, env=env) as program:
        try:
            done = http.call("GET", "/v1/accounts/default/jobs/mine", wait_ms=50_000)
            program.terminate()
            assert program.wait(TIMEOUT_SECONDS) == 0
        finally:
            program.kill()

    assert done["result"] == 50
    assert [each["content"] for each in http.history("general")] == ["hello"]


def test_the_root_package_describes_the_same_library():
    root, own = (json.loads((each / "package.json").read_text()) for each in (ROOT, TYPESCRIPT))
    for field in ["name", "version", "license", "engines", "dependencies"]:
        assert root.get(field) == own.get(field)
    assert f"typescript@{own['devDependencies']['typescript']} " in own["scripts"]["build"]


@pytest.mark.parametrize("flags", [[], WITH_FETCH], ids=["node:http", "fetch"])
def test_what_the_shared_scenarios_cannot_reach(flags, server):
    url = f"http://{server.http_address}"
    run("node", *flags, "test/own.test.js", cwd=TYPESCRIPT, LEVEE_URL=url)
