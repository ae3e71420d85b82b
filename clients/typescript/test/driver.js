// Lets the scenarios in clients/scenarios drive this library. It reads calls from standard input and
// prints their outcomes, both as JSON Lines.

import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, PermanentError, RetryError, Worker } from "levee-client";

/** @typedef {import("levee-client").Job<[string, ...any[]][]>} Job */

let client = new Client();

/** @param {object} line */
const print = (line) => console.log(JSON.stringify(line));

/**
 * @param {Job} job
 * @param {string} event
 */
const tell = (job, event, details = {}) => print({ item: { job: job.id, event, ...details } });

/** @type {Record<string, (job: Job, ...rest: any[]) => unknown>} */
const ACTIONS = {
  async step(job, name, given) {
    const value = await job.step.run(name, () => {
      tell(job, "run", { name });
      return given;
    });
    tell(job, "recorded", { name, value });
  },
  sleep: (job, name, ms) => job.step.sleep(name, ms),
  async hold(job, path) {
    tell(job, "hold");
    const onAbort = () => tell(job, "signal", { reason: job.signal.reason.reason });
    job.signal.addEventListener("abort", onAbort);
    while (!existsSync(path)) {
      await sleep(10, undefined, { signal: job.signal });
    }
    job.signal.removeEventListener("abort", onAbort);
  },
  fail(job, attempts) {
    if (job.attempt <= attempts) {
      throw new Error("boom");
    }
  },
  retry(job, attempts, ms) {
    if (job.attempt <= attempts) {
      throw new RetryError("later", ms);
    }
  },
  permanent() {
    throw new PermanentError("never");
  },
  return: (_, value) => value,
  return_text: (_, length) => "x".repeat(length),
};

/** @param {Job} job */
async function script(job) {
  tell(job, "start", { attempt: job.attempt });
  for (const [action, ...rest] of job.payload) {
    const value = await ACTIONS[action]?.(job, ...rest);
    if (action.startsWith("return")) {
      return value;
    }
  }
}

/** @type {Record<string, (options: any) => unknown>} */
const CALLS = {
  client({ retry_for_ms: retryForMs, timeout_ms: timeoutMs, token, token_file: file }) {
    client = new Client({
      retryForMs,
      timeoutMs,
      token: file ? () => readFile(file, "utf8") : token,
    });
  },
  async subscribe(options) {
    const events = await client.subscribe(options);
    print({ item: "open" });
    for await (const event of events) {
      print({ item: event });
      if (event.type === "sent" && event.message?.content === "bye") {
        return events.cursor;
      }
    }
  },
  work: ({ concurrency, lease_ms: leaseMs, drain_ms: drainMs }) =>
    new Worker(client, { script }, { concurrency, leaseMs, drainMs }).run(),
};

/** @param {{call: string, args?: unknown[], options?: object}} request */
async function perform({ call, args = [], options = {} }) {
  if (CALLS[call]) {
    return CALLS[call](options);
  }

  const method = call.replaceAll(/_(.)/g, (_, next) => next.toUpperCase());
  const given = call === "enqueue" ? [args[0], args[1]] : args; // Its payload may be left out.
  const outcome = Reflect.get(client, method).call(client, ...given, options);
  if (!(Symbol.asyncIterator in outcome)) {
    return outcome;
  }
  for await (const item of outcome) {
    print({ item });
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  await perform(JSON.parse(line)).then(
    (value) => print({ ok: value ?? null }),
    ({ name, code, message }) => print({ error: { type: name, code, message } }),
  );
}
