import type * as types from "./api.js";
import { FailedPreconditionError, InvalidArgumentError, isTransient } from "./errors.js";
import { type Interruption, JobInterrupted, PermanentError, RetryError } from "./job.js";
import { type Batcher, type Reports, toJson } from "./reports.js";
import { backoffMs } from "./retry.js";
import { LONGEST_TIMER_MS, sleep, unlessAborted } from "./timers.js";

const MOST_RESULT_BYTES = 1 << 20;
const MOST_ERROR_LENGTH = 4096;

/** What a worker's leases share. */
export interface Terms {
  leaseMs: number;
  reports: Reports;
  onError: (error: unknown, job?: types.Job) => void;
}

/** The server says why a lease was lost only in its message. */
function interruptionOf({ message }: Error): Interruption {
  if (message.endsWith("the job was cancelled")) {
    return "cancelled";
  }
  return /timed out after \d+ ms$/.test(message) ? "timeout" : "lease_lost";
}

function describe(error: unknown): string {
  let text: string;
  try {
    text = String(error);
  } catch {
    text = "the handler threw a value that has no text";
  }
  return text.slice(0, MOST_ERROR_LENGTH).toWellFormed();
}

/** The right to run one job. It ends with one last report, or when it is lost. */
export class Lease {
  /** Why the handler should stop, once it should. */
  interruption?: JobInterrupted;

  readonly #terms: Terms;
  readonly #token: string;
  #expiresAt: number;
  #hasEnded = false;
  #controller?: AbortController;
  #timeout?: ReturnType<typeof setTimeout>;
  #expiry?: ReturnType<typeof setTimeout>;

  /** @param grantedAt Like every time here, it is by `performance.now()`. */
  constructor(
    readonly job: types.Job,
    readonly grantedAt: number,
    terms: Terms,
  ) {
    this.#terms = terms;
    this.#token = job.lease!;
    this.#expiresAt = grantedAt + terms.leaseMs;

    if (job.timeout_ms !== undefined && job.timeout_ms <= LONGEST_TIMER_MS) {
      this.#timeout = setTimeout(() => this.#interrupt("timeout"), job.timeout_ms);
    }
  }

  /** It is made on demand, because it costs more than all the rest of a quick job. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.interruption) {
      this.#controller.abort(this.interruption);
    }
    return this.#controller.signal;
  }

  async heartbeat(): Promise<void> {
    const error = await this.#extend();
    if (error && !this.#hasEnded) {
      this.#terms.onError(error, this.job);
    }
  }

  /** Resolves once the server has the progress. Rejects as soon as the lease is lost. */
  async record(progress: string): Promise<void> {
    const error = await unlessAborted(this.#extend(progress), this.signal);
    if (error) {
      throw error instanceof InvalidArgumentError ? new PermanentError(error.message) : error;
    }
  }

  /** Throws a `PermanentError` if the result can't be stored, and the lease then goes on. */
  async complete(value: unknown): Promise<void> {
    if (this.#hasEnded) {
      return;
    }

    const text = value == null ? undefined : toJson("the result", value, MOST_RESULT_BYTES);
    const item = { lease: this.#token, result: text && (JSON.parse(text) as unknown) };
    this.#end();

    const error = await this.#report(this.#terms.reports.complete, item, text?.length);
    if (error instanceof InvalidArgumentError) {
      this.#hasEnded = false;
      throw new PermanentError(`the result was refused: ${error.message}`);
    }
    if (error) {
      this.#terms.onError(error, this.job);
    }
  }

  async fail(error: unknown): Promise<void> {
    if (this.#hasEnded) {
      return;
    }

    this.#terms.onError(error, this.job);
    await this.#endWith(this.#terms.reports.fail, {
      lease: this.#token,
      error: describe(error),
      permanent: error instanceof PermanentError,
      retry_in_ms:
        error instanceof RetryError ? Math.ceil(Math.max(0, error.retryInMs)) : undefined,
    });
  }

  /** Gives the job back, which uses no attempt. */
  async release(delayMs = 0, progress?: string): Promise<void> {
    if (!this.#hasEnded) {
      const recorded = progress && (JSON.parse(progress) as unknown);
      const item = { lease: this.#token, delay_ms: delayMs, progress: recorded };
      await this.#endWith(this.#terms.reports.release, item, progress?.length);
    }
  }

  /** Signals the handler, and gives the job back without waiting for it. */
  async abandon(): Promise<void> {
    if (!this.#hasEnded) {
      this.#interrupt("shutdown");
      await this.#endWith(this.#terms.reports.release, { lease: this.#token });
    }
  }

  async #extend(progress?: string): Promise<Error | undefined> {
    if (this.#hasEnded) {
      return new Error("the attempt has ended");
    }

    const { leaseMs, reports } = this.#terms;
    const sentAt = performance.now();
    this.#expiry ??= setTimeout(() => this.#interrupt("lease_lost"), this.#expiresAt - sentAt);

    const recorded = progress && (JSON.parse(progress) as unknown);
    const item = { lease: this.#token, lease_ms: leaseMs, progress: recorded };
    const error = await this.#report(reports.extend, item, progress?.length);

    if (error instanceof FailedPreconditionError) {
      this.#interrupt(interruptionOf(error));
    } else if (!error) {
      this.#expiresAt = Math.max(this.#expiresAt, sentAt + leaseMs);
      clearTimeout(this.#expiry);
      this.#expiry = undefined;
    }
    return error;
  }

  /** The client gives up after its `retryForMs`, but a report is worth as long as its lease. */
  async #report<Item>(batcher: Batcher<Item>, item: Item, bytes = 0): Promise<Error | undefined> {
    for (let failures = 0; ; failures++) {
      const error = await batcher.send(item, bytes);
      if (!error || !isTransient(error) || performance.now() > this.#expiresAt) {
        return error;
      }
      await sleep(backoffMs(failures, error));
    }
  }

  async #endWith<Item>(batcher: Batcher<Item>, item: Item, bytes?: number): Promise<void> {
    this.#end();

    // A repeated failure or release finds that its first try has ended the lease.
    const error = await this.#report(batcher, item, bytes);
    if (error && !(error instanceof FailedPreconditionError)) {
      this.#terms.onError(error, this.job);
    }
  }

  #interrupt(reason: Interruption): void {
    if (!this.#hasEnded) {
      this.#end();
      this.interruption = new JobInterrupted(reason);
      this.#controller?.abort(this.interruption);
    }
  }

  #end(): void {
    this.#hasEnded = true;
    clearTimeout(this.#timeout);
    clearTimeout(this.#expiry);
  }
}
