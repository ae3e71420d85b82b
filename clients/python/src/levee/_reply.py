"""Turns whatever came back, from Levee, a proxy or the network, into a value or an error."""

import ssl
from typing import Any

import httpx

from ._errors import (
    InvalidArgumentError,
    LeveeError,
    UnavailableError,
    UnknownOutcomeError,
    to_error,
)

# For an error that isn't in Levee's form, as a proxy's isn't.
_CODES_BY_STATUS = {
    401: "unauthenticated",
    403: "permission_denied",
    404: "not_found",
    429: "resource_exhausted",
    503: "unavailable",
}


def value_of(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError as error:
        raise UnknownOutcomeError(f"the reply is not JSON: {error}") from error


def refusal_in(response: httpx.Response) -> LeveeError:
    try:
        error = to_error(response.json()["error"])
    except (ValueError, LookupError, TypeError):
        status = response.status_code
        code = _CODES_BY_STATUS.get(status, "unknown" if status >= 500 else "invalid_argument")
        error = to_error({"code": code, "message": f"HTTP {status} {response.reason_phrase}"})

    seconds = response.headers.get("Retry-After", "")
    if seconds.isdecimal():
        error.retry_after_ms = int(seconds) * 1000
    return error


def network_error(failure: httpx.RequestError) -> LeveeError:
    address = failure.request.url.netloc.decode()
    cause = str(failure) or type(failure).__name__

    if isinstance(failure, httpx.LocalProtocolError):
        # Its own text would put the token into logs.
        return InvalidArgumentError("the token has a character that a header can't hold")
    if _is_about_certificate(failure):
        return InvalidArgumentError(f"can't trust {address}: {cause}")
    if isinstance(failure, httpx.ConnectError | httpx.ConnectTimeout):
        return UnavailableError(f"can't connect to {address}: {cause}")
    return UnknownOutcomeError(f"no answer from {address}: {cause}")


def _is_about_certificate(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None
