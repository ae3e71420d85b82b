import { Operations } from "./api.js";
import type * as types from "./api.js";
import { BatchError, errorOf, JobFailedError, LeveeError } from "./errors.js";
import { Subscription } from "./subscription.js";
import { sleep } from "./timers.js";
import { type CallOptions, type ClientOptions, Transport } from "./transport.js";

const PAGE_SIZE = 100;
const LONG_POLL_MS = 20_000;
const INDEX_WAIT_MS = 60_000;
const INDEX_POLL_MS = 250;

export type HistoryOptions = Pick<types.ListMessagesQuery, "before" | "after" | "replies"> &
  CallOptions;

export interface SearchOptions
  extends Omit<types.SearchMessagesQuery, "q" | "channel" | "limit" | "cursor">, CallOptions {
  channels?: string[];

  /** How long one page may wait for older history to be indexed; 60,000 by default. */
  wait_ms?: number;
}

export type SubscribeOptions = Omit<types.StreamEventsQuery, "channel"> &
  CallOptions & { channels?: string[] };

export type EnqueueOptions = Omit<types.NewJob, "function" | "payload"> & CallOptions;

export interface ResultOptions extends CallOptions {
  /** The job's account, if it isn't "default". */
  account?: string;

  /** How long to wait before rejecting with a `TimeoutError`; for ever by default. */
  wait_ms?: number;
}

/**
 * Levee's API. A send gets a nonce and a job an ID, so calls are retried through an outage without
 * doing anything twice.
 */
export class Client extends Operations {
  constructor(options: ClientOptions = {}) {
    super(new Transport(options));
  }

  /** Adds a message to a channel, once. */
  send(channel: string, message: types.SendMessageBody & CallOptions): Promise<types.Message> {
    return this.sendMessage(channel, message);
  }

  /** A channel's messages: newest first, or oldest first from `after`. */
  history(channel: string, options: HistoryOptions = {}): AsyncGenerator<types.Message> {
    return followPages((query) => this.listMessages(channel, query), options);
  }

  /** The replies to a message, in the same order as `history`. */
  thread(
    channel: string,
    id: string,
    options: Omit<HistoryOptions, "replies"> = {},
  ): AsyncGenerator<types.Message> {
    return followPages((query) => this.listReplies(channel, id, query), options);
  }

  /**
   * All the messages that match, newest first: in some channels, an account's or a user's. It waits
   * while older history is being indexed, and rejects with a `TimeoutError` after `wait_ms`.
   * `searchMessages` gives what has been indexed so far.
   */
  async *search(q: string, options: SearchOptions = {}): AsyncGenerator<types.Message> {
    const { channels, wait_ms: waitMs = INDEX_WAIT_MS, ...filters } = options;
    const query = { ...filters, q, channel: channels, limit: PAGE_SIZE };

    let cursor: string | undefined;
    do {
      const page = await this.#searchWhenIndexed({ ...query, cursor }, waitMs);
      yield* page.messages;
      cursor = page.cursor;
    } while (cursor !== undefined);
  }

  /**
   * Follows some channels, or all those of a user. Once this resolves no change is missed, so that
   * is the time to load pages.
   */
  subscribe({ channels, signal, ...query }: SubscribeOptions): Promise<Subscription> {
    return Subscription.open(this.transport, { channel: channels, ...query }, signal);
  }

  /** Adds a job, once, and gives its ID. */
  async enqueue(name: string, payload?: unknown, options: EnqueueOptions = {}): Promise<string> {
    const { signal, ...job } = options;
    const reply = await this.enqueueJobs({ jobs: [{ ...job, function: name, payload }], signal });

    const { id, error } = reply.jobs[0]!;
    if (error) {
      throw errorOf(error);
    }
    return id!;
  }

  /** Adds up to 1,000 jobs, and gives their IDs. Rejects with a `BatchError` if any is refused. */
  async enqueueMany(jobs: types.NewJob[], options: CallOptions = {}): Promise<string[]> {
    const reply = await this.enqueueJobs({ ...options, jobs });

    const results = reply.jobs.map(({ id, error }) => (error ? errorOf(error) : id!));
    const refused = results.find((result) => result instanceof LeveeError);
    if (refused) {
      throw new BatchError(refused, results);
    }
    return results as string[];
  }

  /**
   * Waits for a job, and gives its result, or null if it has none. Rejects with a `JobFailedError`
   * if the job dies or is cancelled.
   */
  async result<Result = unknown>(id: string, options: ResultOptions = {}): Promise<Result> {
    const { account = "default", wait_ms: waitMs = Infinity, signal } = options;
    const deadline = performance.now() + waitMs;

    for (;;) {
      const leftMs = Math.max(0, Math.ceil(deadline - performance.now()));
      const job = await this.getJob(account, id, {
        wait_ms: Math.min(leftMs, LONG_POLL_MS),
        signal,
      });

      if (job.debounced_into) {
        id = job.debounced_into;
      } else if (job.state === "completed") {
        return (job.result ?? null) as Result;
      } else if (job.state === "dead" || job.state === "cancelled") {
        throw new JobFailedError(job);
      } else if (performance.now() >= deadline) {
        throw new DOMException(`job ${id} is still ${job.state}`, "TimeoutError");
      }
    }
  }

  async #searchWhenIndexed(
    query: types.SearchMessagesQuery & CallOptions,
    waitMs: number,
  ): Promise<types.SearchMessagesResponse> {
    const deadline = performance.now() + waitMs;

    for (;;) {
      const page = await this.searchMessages(query);
      if (!page.indexing) {
        return page;
      }
      if (performance.now() >= deadline) {
        const message = `older history is still being indexed after ${waitMs} ms`;
        throw new DOMException(message, "TimeoutError");
      }
      await sleep(INDEX_POLL_MS, query.signal);
    }
  }
}

/** A page may be short or empty before the end, so only the lack of a cursor ends the walk. */
async function* followPages(
  list: (query: types.ListMessagesQuery) => Promise<types.ListMessagesResponse>,
  options: HistoryOptions,
): AsyncGenerator<types.Message> {
  const isForward = options.after != null;
  const query = { limit: PAGE_SIZE, ...options };

  for (;;) {
    const { messages, older, newer } = await list(query);
    yield* isForward ? messages.reverse() : messages;

    const cursor = isForward ? newer : older;
    if (cursor === undefined) {
      return;
    }
    query[isForward ? "after" : "before"] = cursor;
  }
}
