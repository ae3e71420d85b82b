"""The scenarios' side of the protocol that README.md describes."""

import json
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

TIMEOUT_SECONDS = 60


class CallError(Exception):
    """The library raised an error of the class `kind`."""

    def __init__(self, described: Mapping[str, Any]) -> None:
        super().__init__(f"{described['type']}: {described['message']}")
        self.kind = described["type"]
        self.code = described.get("code")


class Driver:
    """A running driver. `items` holds what it has printed for the latest command."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env
        )
        self.items: list[Any] = []
        self._answer: dict[str, Any] | None = None
        self._changed = threading.Condition()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def call(self, name: str, *args: object, **options: object) -> Any:
        self.begin(name, *args, **options)
        return self.finish()

    def begin(self, name: str, *args: object, **options: object) -> None:
        self.items = []
        self._answer = None

        assert self.process.stdin
        command = {"call": name, "args": args, "options": options}
        self.process.stdin.write(json.dumps(command).encode() + b"\n")
        self.process.stdin.flush()

    def finish(self) -> Any:
        answer = self.wait_for(lambda: self._answer)
        if "error" in answer:
            raise CallError(answer["error"])
        return answer["ok"]

    def events(self, event: str, **fields: object) -> list[Any]:
        """Those of the function `script` that have these fields."""
        wanted = fields | {"event": event}
        return [item for item in self.items if item | wanted == item]

    def wait_for(self, condition: Callable[[], Any]) -> Any:
        """Returns its first true value. It fails at once if the command ends without one."""
        with self._changed:
            self._changed.wait_for(lambda: condition() or self._answer, TIMEOUT_SECONDS)
            value = condition()
        assert value, f"the answer is {self._answer}, and the last items are {self.items[-10:]}"
        return value

    def kill(self) -> None:
        """Afterwards `items` has all that it printed."""
        self.process.kill()
        self.process.wait()
        self._reader.join()

    def _read(self) -> None:
        assert self.process.stdout
        for line in self.process.stdout:
            self._take(json.loads(line))
        self._take(self._answer or {"error": {"type": "Exit", "message": "the driver has ended"}})

    def _take(self, line: dict[str, Any]) -> None:
        with self._changed:
            if "item" in line:
                self.items.append(line["item"])
            else:
                self._answer = line
            self._changed.notify_all()
