import type * as types from "./api.js";
import type { Client } from "./client.js";
import { errorOf, InvalidArgumentError } from "./errors.js";
import { PermanentError } from "./job.js";

declare function setImmediate(callback: () => void): void;

const MOST_ITEMS = 1000;
const MOST_BYTES = 4 << 20;
const MOST_REQUESTS = 2;

/** The JSON text of a result or of progress. No further attempt would fare better, if it throws. */
export function toJson(what: string, value: unknown, mostBytes: number): string {
  let text: string;
  try {
    text = JSON.stringify(value) ?? "null";
  } catch (cause) {
    throw new PermanentError(`${what} is not JSON: ${String(cause)}`, { cause });
  }

  // A character takes at most three bytes, so most texts need no measuring.
  if (text.length * 3 > mostBytes && new TextEncoder().encode(text).length > mostBytes) {
    throw new PermanentError(`${what} is over ${mostBytes} bytes of JSON`);
  }
  return text;
}

interface Waiting<Item> {
  item: Item;
  bytes: number;
  settle: (error: Error | undefined) => void;
}

/** Gathers the reports of one kind that are made together, or while others are under way. */
export class Batcher<Item> {
  readonly #waiting: Waiting<Item>[] = [];
  #requests = 0;
  #isScheduled = false;

  constructor(private readonly post: (items: Item[]) => Promise<types.ReportResponse>) {}

  /** Resolves with the report's error, if it has one. `bytes` is roughly its size. */
  send(item: Item, bytes: number): Promise<Error | undefined> {
    return new Promise((settle) => {
      this.#waiting.push({ item, bytes, settle });
      if (!this.#isScheduled) {
        this.#isScheduled = true;
        setImmediate(() => {
          this.#isScheduled = false;
          this.#flush();
        });
      }
    });
  }

  #flush(): void {
    while (this.#waiting.length > 0 && this.#requests < MOST_REQUESTS) {
      let bytes = 0;
      const end = this.#waiting.findIndex(
        (each, index) => index === MOST_ITEMS || (bytes += each.bytes) > MOST_BYTES,
      );

      this.#requests++;
      void this.#deliver(this.#waiting.splice(0, end < 0 ? Infinity : end)).then(() => {
        this.#requests--;
        this.#flush();
      });
    }
  }

  async #deliver(batch: Waiting<Item>[]): Promise<void> {
    try {
      const { jobs } = await this.post(batch.map((each) => each.item));
      jobs.forEach(({ error }, index) => batch[index]!.settle(error && errorOf(error)));
    } catch (error) {
      // One invalid item fails its whole batch, so halve that until the item is alone.
      if (error instanceof InvalidArgumentError && batch.length > 1) {
        await this.#deliver(batch.slice(0, batch.length >> 1));
        await this.#deliver(batch.slice(batch.length >> 1));
      } else {
        batch.forEach((each) => each.settle(error as Error));
      }
    }
  }
}

/** One worker's reports. `signal` ends those that are under way. */
export class Reports {
  readonly complete: Batcher<types.CompleteJobsRequestItem>;
  readonly fail: Batcher<types.FailJobsRequestItem>;
  readonly extend: Batcher<types.ExtendJobsRequestItem>;
  readonly release: Batcher<types.ReleaseJobsRequestItem>;

  constructor(client: Client, signal: AbortSignal) {
    this.complete = new Batcher((jobs) => client.completeJobs({ jobs, signal }));
    this.fail = new Batcher((jobs) => client.failJobs({ jobs, signal }));
    this.extend = new Batcher((jobs) => client.extendJobs({ jobs, signal }));
    this.release = new Batcher((jobs) => client.releaseJobs({ jobs, signal }));
  }
}
