// What a handler gets, and what it may throw.

import type * as types from "./api.js";

/* eslint-disable @typescript-eslint/no-explicit-any -- Only the handler knows its payload's type. */

/** Runs a job. What it returns is the job's result, and a throw fails the attempt. */
export type Handler = (job: Job<any>) => unknown;

type Described =
  | "id"
  | "account"
  | "environment"
  | "function"
  | "key"
  | "attempt"
  | "max_attempts"
  | "message"
  | "schedule";

export interface Job<Payload = unknown> extends Readonly<Pick<types.Job, Described>> {
  /** A `Uint8Array` if the job has `payload_base64`. */
  readonly payload: Payload;

  /** Aborts, with a `JobInterrupted`, when the handler should stop. Its outcome is then ignored. */
  readonly signal: AbortSignal;

  readonly step: Steps;
}

/** Durable steps. Each needs a name that is unique in its job. */
export interface Steps {
  /**
   * Runs `work` and records its value, unless an earlier attempt has done so. The value passes
   * through JSON either way. `work` runs again if the worker dies before the value is recorded.
   */
  run<Value>(name: string, work: () => Value | Promise<Value>): Promise<Value>;

  /**
   * Gives the job back for `ms`, by throwing. The handler then starts again, passes over its
   * recorded steps, and goes on from here. That uses no attempt.
   */
  sleep(name: string, ms: number): Promise<void>;
}

export type Interruption = "cancelled" | "timeout" | "lease_lost" | "shutdown";

/** The reason of a job's signal. */
export class JobInterrupted extends Error {
  override name = "JobInterrupted";

  constructor(readonly reason: Interruption) {
    super(`the job was interrupted: ${reason}`);
  }
}

/** Thrown by a handler, it kills the job, whatever attempts that has left. */
export class PermanentError extends Error {
  override name = "PermanentError";
}

/** Thrown by a handler, it fails the attempt and chooses the wait before the next. */
export class RetryError extends Error {
  override name = "RetryError";

  constructor(
    message: string,
    readonly retryInMs: number,
  ) {
    super(message);
  }
}
