"""The client and worker for Levee: message history and a tenant-fair job queue."""

from . import types
from ._async.client import AsyncClient
from ._async.subscription import AsyncSubscription
from ._errors import (
    BatchError,
    FailedPreconditionError,
    InvalidArgumentError,
    JobFailedError,
    LeveeError,
    NotFoundError,
    PermissionDeniedError,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
    UnknownOutcomeError,
)
from ._sync.client import Client
from ._sync.subscription import Subscription
from ._worker.job import AsyncJob, AsyncStep, Job, Step
from ._worker.outcomes import JobInterrupted, PermanentError, RetryError, Signal
from ._worker.worker import Worker

__all__ = [
    "AsyncClient",
    "AsyncJob",
    "AsyncStep",
    "AsyncSubscription",
    "BatchError",
    "Client",
    "FailedPreconditionError",
    "InvalidArgumentError",
    "Job",
    "JobFailedError",
    "JobInterrupted",
    "LeveeError",
    "NotFoundError",
    "PermanentError",
    "PermissionDeniedError",
    "ResourceExhaustedError",
    "RetryError",
    "Signal",
    "Step",
    "Subscription",
    "UnauthenticatedError",
    "UnavailableError",
    "UnknownOutcomeError",
    "Worker",
    "types",
]
