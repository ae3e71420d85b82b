// What makes a request safe to repeat, and when it is repeated.

import type * as types from "./api.js";
import { errorOf, isTransient, LeveeError, UnknownOutcomeError } from "./errors.js";
import { sleep } from "./timers.js";

export type Fields = Record<string, unknown>;

const FIRST_BACKOFF_MS = 50;
const LONGEST_BACKOFF_MS = 5000;

const REPEATABLE_POSTS = new Set([
  "SendMessage",
  "SendMessages",
  "BulkDeleteMessages",
  "MarkRead",
  "SendSignal",
  "EnqueueJobs",
  "LeaseJobs",
  "CompleteJobs",
  "FailJobs",
  "ExtendJobs",
  "ReleaseJobs",
  "CancelJobs",
]);

/** The field with a batch's items, and the field by which the server knows a repeated item. */
export const BATCHES: Record<string, { list: string; key: string }> = {
  SendMessages: { list: "messages", key: "nonce" },
  EnqueueJobs: { list: "jobs", key: "id" },
};

/** It begins with the time, because a store does less work for keys that arrive in order. */
function uniqueId(): string {
  const random = crypto.getRandomValues(new BigUint64Array(2));
  return `${Date.now().toString(36)}-${random[0]!.toString(36)}${random[1]!.toString(36)}`;
}

/** A copy in which each send has a nonce and each job an ID. */
export function withKeys(operation: string, fields: Fields): Fields {
  if (operation === "SendMessage") {
    return { ...fields, nonce: fields.nonce ?? uniqueId() };
  }

  const batch = BATCHES[operation];
  const items = batch && fields[batch.list];
  if (!batch || !Array.isArray(items)) {
    return fields;
  }

  const prefix = uniqueId();
  const keyed = items.map((item: Fields, index) => ({
    ...item,
    [batch.key]: item[batch.key] ?? `${prefix}-${index}`,
  }));
  return { ...fields, [batch.list]: keyed };
}

/** Whether a request that may have taken effect can be sent again. */
export function isRepeatable(operation: string, method: string, fields: Fields): boolean {
  return method === "POST" ? REPEATABLE_POSTS.has(operation) : fields.if_version == null;
}

/** How long to wait after `error`, which that many other failures came before. */
export function backoffMs(failures: number, error: unknown): number {
  const longest = Math.min(FIRST_BACKOFF_MS * 2 ** failures, LONGEST_BACKOFF_MS);
  const asked = error instanceof LeveeError ? error.retryAfterMs : undefined;
  return Math.max(longest * (1 - Math.random() / 2), asked ?? 0);
}

export interface Policy {
  retryForMs: number;
  isRepeatable: boolean;
  signal?: AbortSignal;
}

/** Calls `attempt` until it succeeds, fails for good, or has failed for `retryForMs`. */
export async function retry<T>(attempt: () => Promise<T>, policy: Policy): Promise<T> {
  let deadline: number | undefined;
  let unknown: UnknownOutcomeError | undefined;

  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      policy.signal?.throwIfAborted();
      unknown = error instanceof UnknownOutcomeError ? error : unknown;
      if (!isTransient(error) || (unknown && !policy.isRepeatable)) {
        throw error;
      }

      const waitMs = backoffMs(failures, error);
      deadline ??= performance.now() + policy.retryForMs;
      if (performance.now() + waitMs > deadline) {
        throw unknown ?? error;
      }
      await sleep(waitMs, policy.signal);
    }
  }
}

export interface Entry {
  error?: types.Error;
}

function isUnsettled(entry: Entry): boolean {
  return entry.error?.code === "unavailable" || entry.error?.code === "unknown";
}

/** Repeats a whole batch while any item is unsettled. Each item keeps its first real answer. */
export async function retryBatch(attempt: () => Promise<Entry[]>, policy: Policy) {
  let entries: Entry[] = [];

  try {
    await retry(async () => {
      entries = (await attempt()).map((latest, index) => {
        const earlier = entries[index];
        return earlier && !isUnsettled(earlier) ? earlier : latest;
      });

      const errors = entries.filter(isUnsettled).map((entry) => entry.error!);
      if (errors[0]) {
        throw errorOf(errors.find(({ code }) => code === "unknown") ?? errors[0]);
      }
    }, policy);
    return entries;
  } catch (error) {
    if (entries.length === 0 || !(error instanceof LeveeError)) {
      throw error;
    }

    // One try without an answer leaves every unsettled item in doubt.
    const doubt = { error: { code: "unknown", message: error.message } } as const;
    return entries.map((entry) => (isUnsettled(entry) && error.code === "unknown" ? doubt : entry));
  }
}
