"""The ways in which an attempt can end, other than by a result or an ordinary exception."""

import threading
from typing import Literal

Reason = Literal["cancelled", "timeout", "lease_lost", "shutdown"]


class PermanentError(Exception):
    """Raise it from a handler, and the job dies, whatever attempts it has left."""


class RetryError(Exception):
    """Raise it from a handler to fail the attempt, and to choose the wait before the next."""

    def __init__(self, message: str, retry_in_ms: int) -> None:
        super().__init__(message)
        self.retry_in_ms = retry_in_ms


class JobInterrupted(BaseException):
    """The job is no longer this worker's. Like CancelledError, it passes `except Exception`."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


class Asleep(BaseException):
    """Unwinds a handler that has called `step.sleep`."""


class Signal:
    """Tells a handler to stop. Any thread may use it."""

    def __init__(self) -> None:
        self.reason: Reason | None = None
        self._event = threading.Event()

    def check(self) -> None:
        """Raises JobInterrupted if the handler should stop."""
        if self.reason:
            raise JobInterrupted(self.reason)

    def wait(self, seconds: float | None = None) -> bool:
        """Like time.sleep, but returns true as soon as the handler should stop."""
        return self._event.wait(seconds)

    def set(self, reason: Reason) -> None:
        """The first reason stays."""
        self.reason = self.reason or reason
        self._event.set()
