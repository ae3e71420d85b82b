"""What a call can raise: a class for each of Levee's error codes, and two of the library's own."""

from typing import Any

from . import types


class LeveeError(Exception):
    """A call failed. `retry_after_ms` is the wait that the server asked for, if it did."""

    code: str
    retry_after_ms: int | None = None

    @property
    def message(self) -> str:
        return str(self)


class InvalidArgumentError(LeveeError):
    """The request is wrong."""

    code = "invalid_argument"


class UnauthenticatedError(LeveeError):
    """The token is missing, wrong or expired."""

    code = "unauthenticated"


class PermissionDeniedError(LeveeError):
    """The token doesn't allow the request."""

    code = "permission_denied"


class NotFoundError(LeveeError):
    """There is no such thing."""

    code = "not_found"


class FailedPreconditionError(LeveeError):
    """The request conflicts with what is stored."""

    code = "failed_precondition"


class ResourceExhaustedError(LeveeError):
    """A limit was reached. Nothing was written."""

    code = "resource_exhausted"


class UnavailableError(LeveeError):
    """Levee couldn't be reached, or can't serve the request now. Nothing was written."""

    code = "unavailable"


class UnknownOutcomeError(LeveeError):
    """No answer says whether the write happened."""

    code = "unknown"


class JobFailedError(LeveeError):
    """The job whose result was awaited is dead or cancelled."""

    code = "job_failed"
    job: types.Job


class BatchError(LeveeError):
    """Some items of a batch were refused. `results` has each item's ID or error, in order."""

    results: list[str | LeveeError]


# These may pass if the request is sent again.
TRANSIENT_ERRORS = (ResourceExhaustedError, UnavailableError, UnknownOutcomeError)

_CLASSES = {
    kind.code: kind
    for kind in (
        InvalidArgumentError,
        UnauthenticatedError,
        PermissionDeniedError,
        NotFoundError,
        FailedPreconditionError,
        *TRANSIENT_ERRORS,
    )
}


def to_error(described: Any) -> LeveeError:
    """From the server's {"code", "message"}. A code that is new to this library is a LeveeError."""
    error = _CLASSES.get(described["code"], LeveeError)(described["message"])
    error.code = described["code"]
    return error
