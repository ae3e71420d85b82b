import type { Handler, Job, Steps } from "./job.js";
import type { Lease } from "./lease.js";
import { DurableSteps } from "./steps.js";

/** One run of a handler, and the `job` that it gets. */
export class Attempt implements Job {
  readonly id;
  readonly account;
  readonly environment;
  readonly function;
  readonly key;
  readonly attempt;
  readonly max_attempts;
  readonly message;
  readonly schedule;
  readonly payload: unknown;

  readonly #lease: Lease;
  #steps?: DurableSteps;

  private constructor(lease: Lease) {
    const { job } = lease;
    this.id = job.id;
    this.account = job.account;
    this.environment = job.environment;
    this.function = job.function;
    this.key = job.key;
    this.attempt = job.attempt;
    this.max_attempts = job.max_attempts;
    this.message = job.message;
    this.schedule = job.schedule;
    this.payload =
      job.payload_base64 === undefined
        ? job.payload
        : Uint8Array.from(atob(job.payload_base64), (byte) => byte.charCodeAt(0));
    this.#lease = lease;
  }

  /** Gives the handler's result, or throws its error, once all its steps have ended too. */
  static async run(handler: Handler, lease: Lease): Promise<unknown> {
    const attempt = new Attempt(lease);
    try {
      return await handler(attempt);
    } finally {
      if (attempt.#steps) {
        await attempt.#steps.finish();
      }
    }
  }

  get signal(): AbortSignal {
    return this.#lease.signal;
  }

  get step(): Steps {
    return (this.#steps ??= new DurableSteps(this.#lease));
  }
}
