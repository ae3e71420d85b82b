import type * as types from "./api.js";

interface Details extends ErrorOptions {
  retryAfterMs?: number;
}

/** Why a call failed. Unless it is an `UnknownOutcomeError`, the call has written nothing. */
export class LeveeError extends Error {
  override name = "LeveeError";

  /** How long the server asked its client to wait. */
  readonly retryAfterMs?: number;

  constructor(
    readonly code: string,
    message: string,
    details: Details = {},
  ) {
    super(message, details);
    this.retryAfterMs = details.retryAfterMs;
  }
}

export class InvalidArgumentError extends LeveeError {
  override name = "InvalidArgumentError";
}

export class UnauthenticatedError extends LeveeError {
  override name = "UnauthenticatedError";
}

export class PermissionDeniedError extends LeveeError {
  override name = "PermissionDeniedError";
}

export class NotFoundError extends LeveeError {
  override name = "NotFoundError";
}

export class FailedPreconditionError extends LeveeError {
  override name = "FailedPreconditionError";
}

export class ResourceExhaustedError extends LeveeError {
  override name = "ResourceExhaustedError";
}

export class UnavailableError extends LeveeError {
  override name = "UnavailableError";
}

/** The write may have happened. */
export class UnknownOutcomeError extends LeveeError {
  override name = "UnknownOutcomeError";
}

/** The job whose result was asked for is dead or cancelled. */
export class JobFailedError extends LeveeError {
  override name = "JobFailedError";

  constructor(readonly job: types.Job) {
    super(
      "job_failed",
      `job ${job.id} is ${job.state}${job.last_error ? `: ${job.last_error}` : ""}`,
    );
  }
}

/** Some jobs of a batch were refused. The others were enqueued. */
export class BatchError extends LeveeError {
  override name = "BatchError";

  /** @param results For each job, its ID or its error. */
  constructor(
    first: LeveeError,
    readonly results: (string | LeveeError)[],
  ) {
    super(first.code, `job ${results.indexOf(first)} of the batch failed: ${first.message}`);
  }
}

const CLASSES: Record<types.ErrorCode, typeof LeveeError> = {
  invalid_argument: InvalidArgumentError,
  unauthenticated: UnauthenticatedError,
  permission_denied: PermissionDeniedError,
  not_found: NotFoundError,
  failed_precondition: FailedPreconditionError,
  resource_exhausted: ResourceExhaustedError,
  unavailable: UnavailableError,
  unknown: UnknownOutcomeError,
};

/** A newer server may have a code without a class. */
export function errorOf({ code, message }: types.Error, details?: Details): LeveeError {
  return new (CLASSES[code] ?? LeveeError)(code, message, details);
}

export function invalid(message: string): LeveeError {
  return errorOf({ code: "invalid_argument", message });
}

/** Whether the same request may succeed later. */
export function isTransient(error: unknown): boolean {
  return (
    error instanceof ResourceExhaustedError ||
    error instanceof UnavailableError ||
    error instanceof UnknownOutcomeError
  );
}
