"""When to try again: exponential backoff with jitter, up to a deadline."""

import math
import random
import time

from ._errors import TRANSIENT_ERRORS, LeveeError, UnknownOutcomeError

_FIRST_DELAY_SECONDS = 0.05
_LONGEST_DELAY_SECONDS = 5.0


class Retries:
    """The tries of one request."""

    def __init__(self, for_ms: float = math.inf, *, is_repeatable: bool = True) -> None:
        self._deadline = time.monotonic() + for_ms / 1000
        self._is_repeatable = is_repeatable
        self._delay = _FIRST_DELAY_SECONDS
        self._may_have_written = False

    def delay_after(self, error: LeveeError) -> float:
        """The seconds to wait before the next try. If there is to be none, it raises the error."""
        is_unknown = isinstance(error, UnknownOutcomeError)
        if not isinstance(error, TRANSIENT_ERRORS) or (is_unknown and not self._is_repeatable):
            raise error
        self._may_have_written |= is_unknown

        delay = max(self._delay * random.uniform(0.5, 1), (error.retry_after_ms or 0) / 1000)
        self._delay = min(2 * self._delay, _LONGEST_DELAY_SECONDS)
        if time.monotonic() + delay <= self._deadline:
            return delay

        if self._may_have_written and not is_unknown:
            raise UnknownOutcomeError(
                f"an earlier try may have succeeded; then: {error}"
            ) from error
        raise error
