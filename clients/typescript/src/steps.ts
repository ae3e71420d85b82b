// Durable steps. They are stored in the job's progress, in the same form as by the Python library:
//
//   {"steps": {"charge": {"receipt": 7}, "wait a day": null}}

import { PermanentError, type Steps } from "./job.js";
import type { Lease } from "./lease.js";
import { toJson } from "./reports.js";

const MOST_PROGRESS_BYTES = 256 << 10;
const LONGEST_SLEEP_MS = 3650 * 24 * 3600 * 1000;

function asObject(value: unknown): Record<string, unknown> {
  return typeof value === "object" && !Array.isArray(value) ? { ...value } : {};
}

/** Unwinds a handler. One that catches it sleeps all the same. */
class Sleep extends Error {
  override name = "Sleep";

  constructor(
    readonly step: string,
    readonly ms: number,
  ) {
    super(`the job sleeps in the step ${JSON.stringify(step)}`);
  }
}

export class DurableSteps implements Steps {
  readonly #lease: Lease;
  readonly #progress: Record<string, unknown>;
  readonly #recorded: Map<string, unknown>;
  readonly #used = new Set<string>();
  readonly #running: Promise<unknown>[] = [];
  #lastWrite: Promise<unknown> = Promise.resolve();
  #sleep?: Sleep;

  constructor(lease: Lease) {
    this.#lease = lease;
    this.#progress = asObject(lease.job.progress);
    this.#recorded = new Map(Object.entries(asObject(this.#progress.steps)));
  }

  async run<Value>(name: string, work: () => Value | Promise<Value>): Promise<Value> {
    this.#begin(name);
    if (!this.#recorded.has(name)) {
      const running = this.#perform(name, work);
      this.#running.push(running);
      await running;
    }
    return structuredClone(this.#recorded.get(name)) as Value;
  }

  // eslint-disable-next-line @typescript-eslint/require-await -- It rejects, as `run` does.
  async sleep(name: string, ms: number): Promise<void> {
    this.#begin(name);
    if (!(ms <= LONGEST_SLEEP_MS)) {
      throw new PermanentError(`a sleep must be at most ${LONGEST_SLEEP_MS} ms, got ${ms}`);
    }
    if (!this.#recorded.has(name)) {
      throw (this.#sleep = new Sleep(name, Math.ceil(Math.max(0, ms))));
    }
  }

  /**
   * Follows the handler's end. It lets the steps that still run be recorded, and gives the job back
   * if it is to sleep.
   */
  async finish(): Promise<void> {
    await Promise.allSettled(this.#running);
    if (this.#sleep) {
      await this.#lease.release(this.#sleep.ms, this.#progressWith(this.#sleep.step, null));
    }
  }

  #begin(name: string): void {
    const stop = this.#lease.interruption ?? this.#sleep;
    if (stop) {
      throw stop;
    }
    if (this.#used.has(name)) {
      throw new PermanentError(`two steps are named ${JSON.stringify(name)}`);
    }
    this.#used.add(name);
  }

  async #perform(name: string, work: () => unknown): Promise<void> {
    const what = `the value of the step ${JSON.stringify(name)}`;
    const value: unknown = JSON.parse(toJson(what, await work(), MOST_PROGRESS_BYTES));

    // Each write replaces the whole progress, so an earlier one must not overtake it.
    const write = this.#lastWrite.then(async () => {
      await this.#lease.record(this.#progressWith(name, value));
      this.#recorded.set(name, value);
    });
    this.#lastWrite = write.catch(() => {});
    await write;
  }

  #progressWith(name: string, value: unknown): string {
    const steps = Object.fromEntries([...this.#recorded, [name, value]]);
    return toJson("the job's progress", { ...this.#progress, steps }, MOST_PROGRESS_BYTES);
  }
}
