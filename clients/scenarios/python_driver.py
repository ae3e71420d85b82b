"""The Python library's driver, as README.md describes. With --asyncio it tests AsyncClient."""

import asyncio
import json
import sys
import threading
from functools import partial
from pathlib import Path
from typing import Any

from levee import AsyncClient, AsyncJob, Client, Job, PermanentError, RetryError, Worker

POLL_SECONDS = 0.01
printing = threading.Lock()


def emit(**line: object) -> None:
    with printing:
        print(json.dumps(line), flush=True)


def note(job: Job | AsyncJob, event: str, **fields: object) -> None:
    emit(item={"job": job.id, "event": event, **fields})


def step_body(job: Job | AsyncJob, name: str, value: object) -> object:
    note(job, "run", name=name)
    return value


def plain_action(job: Job | AsyncJob, action: list[Any]) -> object:
    match action:
        case ["fail", attempts] if job.attempt <= attempts:
            raise RuntimeError("boom")
        case ["retry", attempts, ms] if job.attempt <= attempts:
            raise RetryError("later", ms)
        case ["permanent"]:
            raise PermanentError("never")
        case ["return", value]:
            return value
        case ["return_text", length]:
            return "x" * length
    return None


def script(job: Job) -> object:
    note(job, "start", attempt=job.attempt)
    for action in job.payload:
        match action:
            case ["step", name, value]:
                value = job.step.run(name, partial(step_body, job, name, value))
                note(job, "recorded", name=name, value=value)
            case ["sleep", name, ms]:
                job.step.sleep(name, ms)
            case ["hold", path]:
                note(job, "hold")
                while not Path(path).exists():
                    if job.signal.wait(POLL_SECONDS):
                        note(job, "signal", reason=job.signal.reason)
                        job.signal.check()
            case _ if (result := plain_action(job, action)) is not None:
                return result
    return None


async def async_script(job: AsyncJob) -> object:
    note(job, "start", attempt=job.attempt)
    for action in job.payload:
        match action:
            case ["step", name, value]:
                value = await job.step.run(name, partial(step_body, job, name, value))
                note(job, "recorded", name=name, value=value)
            case ["sleep", name, ms]:
                await job.step.sleep(name, ms)
            case ["hold", path]:
                note(job, "hold")
                try:
                    while not Path(path).exists():
                        await asyncio.sleep(POLL_SECONDS)
                except asyncio.CancelledError:
                    note(job, "signal", reason=job.signal.reason)
                    raise
            case _ if (result := plain_action(job, action)) is not None:
                return result
    return None


def is_goodbye(event: Any) -> bool:
    return bool(event["type"] == "sent" and event["message"]["content"] == "bye")


def call(client: Client, name: str, args: list[Any], options: dict[str, Any]) -> object:
    value = getattr(client, name)(*args, **options)
    if name in ("history", "thread", "search"):
        for message in value:
            emit(item=message)
        return None
    if name == "subscribe":
        with value as events:
            emit(item="open")
            for event in events:
                emit(item=event)
                if is_goodbye(event):
                    return events.cursor
    return value


async def async_call(
    client: AsyncClient, name: str, args: list[Any], options: dict[str, Any]
) -> object:
    value = getattr(client, name)(*args, **options)
    if name in ("history", "thread", "search"):
        async for message in value:
            emit(item=message)
        return None
    if name == "subscribe":
        async with value as events:
            emit(item="open")
            async for event in events:
                emit(item=event)
                if is_goodbye(event):
                    return events.cursor
    return await value


class Session:
    def __init__(self, is_async: bool) -> None:
        self.client: Client | AsyncClient = AsyncClient() if is_async else Client()
        self.runner = asyncio.Runner()

    def execute(self, name: str, args: list[Any], options: dict[str, Any]) -> object:
        if name == "client":
            if "token_file" in options:
                options["token"] = Path(options.pop("token_file")).read_text
            self.client = type(self.client)(**options)
        elif name == "work":
            handler = script if isinstance(self.client, Client) else async_script
            Worker(self.client, {"script": handler}, **options).run()
        elif isinstance(self.client, Client):
            return call(self.client, name, args, options)
        else:
            return self.runner.run(async_call(self.client, name, args, options))
        return None


def main() -> None:
    session = Session(is_async="--asyncio" in sys.argv)
    for line in sys.stdin:
        command = json.loads(line)
        try:
            emit(ok=session.execute(command["call"], command["args"], command["options"]))
        except Exception as error:
            code = getattr(error, "code", None)
            emit(error={"type": type(error).__name__, "code": code, "message": str(error)})


main()
