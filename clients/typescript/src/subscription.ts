import type * as types from "./api.js";
import { errorOf, isTransient, UnauthenticatedError } from "./errors.js";
import { encode, networkError } from "./http.js";
import { Repeats } from "./repeats.js";
import { backoffMs, type Fields, retry } from "./retry.js";
import { sleep, Watchdog } from "./timers.js";
import type { Transport } from "./transport.js";

/** The server sends a heartbeat every 10 seconds. */
const LONGEST_SILENCE_MS = 30_000;

/** One block of Server-Sent Events. A heartbeat has only a cursor. */
interface Block {
  cursor?: string;
  event?: types.Event;

  /** The server has subscribed to every channel. A resync comes before this. */
  isReady?: boolean;
}

/** Throws the error in a stream's last block. */
function parseBlock(text: string): Block {
  const block: Block = {};
  for (const line of text.split("\n")) {
    if (line.startsWith("id: ")) {
      block.cursor = line.slice("id: ".length);
    } else if (line.startsWith("data: ")) {
      block.event = JSON.parse(line.slice("data: ".length)) as types.Event;
    } else if (line.startsWith("retry: ")) {
      block.isReady = true;
    } else if (line.startsWith(": end ")) {
      throw errorOf((JSON.parse(line.slice(": end ".length)) as { error: types.Error }).error);
    }
  }
  return block;
}

/** The blocks of one connection, which always ends with an error. */
async function* connect(
  transport: Transport,
  query: Fields,
  signal: AbortSignal,
): AsyncGenerator<Block, never> {
  const request = encode("GET /v1/events", [], query);
  const watchdog = new Watchdog(signal);

  try {
    const opening = transport.open(request, watchdog.signal);
    const response = await watchdog.within(transport.timeoutMs, opening);
    const pieces = response.text[Symbol.asyncIterator]();

    for (let partial = ""; ;) {
      const chunk = await watchdog.within(LONGEST_SILENCE_MS, pieces.next()).catch((failure) => {
        throw networkError(transport.url, failure);
      });
      if (chunk.done) {
        throw errorOf({ code: "unavailable", message: "the stream was cut" });
      }

      const blocks = (partial + chunk.value).split("\n\n");
      partial = blocks.pop()!;
      for (const block of blocks) {
        yield parseBlock(block);
      }
    }
  } finally {
    watchdog.hangUp();
    watchdog.close();
  }
}

/**
 * Live events, for `for await`. It resumes after any outage, and drops the events that come twice.
 * After an event of the type "resync" some were missed: load the pages again.
 */
export class Subscription implements AsyncIterable<types.Event> {
  readonly #transport: Transport;
  readonly #query: Fields;
  readonly #closer = new AbortController();
  readonly #signal = this.#closer.signal;
  readonly #repeats = new Repeats();
  #blocks?: AsyncGenerator<Block, never>;
  #cursor?: string;

  /** The blocks that were read to open the connection, and have yet to be handled. */
  #early: Block[] = [];

  private constructor(transport: Transport, query: types.StreamEventsQuery) {
    this.#transport = transport;
    this.#query = query;
    this.#cursor = query.after;
  }

  /** `signal` ends the opening, and later closes the subscription. */
  static async open(transport: Transport, query: types.StreamEventsQuery, signal?: AbortSignal) {
    signal?.throwIfAborted();
    const subscription = new Subscription(transport, query);
    signal?.addEventListener("abort", () => subscription.close(), { signal: subscription.#signal });

    const policy = { retryForMs: transport.retryForMs, isRepeatable: true, signal };
    try {
      await retry(() => subscription.#connect(), policy);
      return subscription;
    } catch (error) {
      subscription.close();
      throw error;
    }
  }

  /** Give it as `after` to go on from here in another subscription. */
  get cursor(): string {
    return this.#cursor!;
  }

  /** Ends the loop over the events. Leaving that loop does the same. */
  close(): void {
    this.#closer.abort();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<types.Event> {
    try {
      while (!this.#signal.aborted) {
        const { cursor, event } = await this.#nextBlock();
        this.#cursor = cursor ?? this.#cursor;
        if (event && this.#repeats.isNew(event)) {
          yield event;
        }
      }
    } catch (error) {
      if (!this.#signal.aborted) {
        throw error;
      }
    } finally {
      this.close();
    }
  }

  async #connect(): Promise<void> {
    const blocks = connect(this.#transport, { ...this.#query, after: this.#cursor }, this.#signal);
    const early: Block[] = [];
    while (!early.at(-1)?.isReady) {
      early.push((await blocks.next()).value);
    }

    this.#cursor ??= early[0]!.cursor;
    this.#early = early;
    this.#blocks = blocks;
  }

  async #nextBlock(): Promise<Block> {
    for (let failures = 0; ; failures++) {
      try {
        if (!this.#blocks) {
          await this.#connect();
        }
        return this.#early.shift() ?? (await this.#blocks!.next()).value;
      } catch (error) {
        this.#blocks = undefined;
        const needsToken = error instanceof UnauthenticatedError && this.#transport.renewsToken;
        if (!isTransient(error) && !needsToken) {
          throw error;
        }
        await sleep(backoffMs(failures, error), this.#signal);
      }
    }
  }
}
