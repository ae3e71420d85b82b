// What the shared scenarios can't reach. tests/test_client_typescript.py runs this beside a server.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, InvalidArgumentError, JobFailedError, Worker } from "levee-client";

/** @import { Handler, Job, WorkerOptions } from "levee-client" */

const client = new Client();

/** @param {() => unknown} condition */
async function until(condition) {
  while (!(await condition())) {
    await sleep(10);
  }
}

/**
 * Runs a worker for the function `name` until the test ends.
 * @param {import("node:test").TestContext} context
 * @param {string} name
 * @param {Handler} handler
 * @param {WorkerOptions} [options]
 */
function work(context, name, handler, options) {
  const defaults = { leaseMs: 3_600_000, onError() {} };
  const worker = new Worker(client, { [name]: handler }, { ...defaults, ...options });
  const running = worker.run();
  context.after(() => (worker.stop(), running));
}

/**
 * @param {string} name Of both their function and their account.
 * @param {unknown[]} payloads
 */
const enqueue = (name, payloads) =>
  client.enqueueMany(payloads.map((payload) => ({ function: name, account: name, payload })));

test("an ID that has been a number is refused, but a payload's numbers are not", async () => {
  const rounded = /** @type {any} */ (2 ** 60);
  const reply = { channel_id: "ids", author_id: "ann", content: "", reply_to: rounded };

  await assert.rejects(client.getMessage("ids", rounded), InvalidArgumentError);
  await assert.rejects(client.bulkDeleteMessages("ids", { ids: [rounded] }), /ids is too large/);
  await assert.rejects(client.sendMessages({ messages: [reply] }), /reply_to is too large/);
  const id = await client.enqueue("ids", { mass: 1e30 });
  assert.deepEqual((await client.getJob("default", id)).payload, { mass: 1e30 });
});

test("a signal ends a call that waits, even for its token", async () => {
  const id = await client.enqueue("never");
  const stuck = new Client({ token: () => new Promise(() => {}) });

  for (const each of [client, stuck]) {
    const controller = new AbortController();
    const waiting = each.result(id, { signal: controller.signal });
    controller.abort("enough");
    await assert.rejects(waiting, (reason) => reason === "enough");
  }
});

test("wrong options are refused at once", async () => {
  assert.throws(() => new Client({ url: "localhost:7480" }), /must start with http/);
  assert.throws(() => new Worker(client, {}), /one or more functions/);
  assert.throws(() => new Worker(client, { f() {} }, { concurrency: 0 }), /concurrency/);
  await assert.rejects(new Worker(client, { f() {} }, { leaseMs: 1e9 }).run(), /lease_ms/);
});

test("a result that can't be stored kills only its own job", async (context) => {
  const tooDeep = JSON.parse("[".repeat(100) + "]".repeat(100));
  const results = ["first", 1n, tooDeep, "é".repeat(600_000), "last"];
  const ids = await enqueue("results", [...results.keys()]);
  work(context, "results", (job) => results[job.payload]);

  const outcomes = await Promise.all(
    ids.map((id) => client.result(id, { account: "results" }).catch((error) => error)),
  );
  assert.deepEqual([outcomes.shift(), outcomes.pop()], ["first", "last"]);
  for (const error of outcomes) {
    assert(error instanceof JobFailedError);
    assert.match(error.message, /is dead: PermanentError: the result/);
    assert.equal(error.job.attempt, 1);
  }
});

test("steps run side by side, and a sleep that is caught still sleeps", async (context) => {
  /** @type {string[]} */
  const ran = [];
  work(context, "steps", async ({ step, payload }) => {
    /** @param {string} name */
    const run = (name) => step.run(name, () => sleep(5).then(() => [ran.push(name)]));
    try {
      const [first] = await Promise.all([run("a"), run("b"), step.sleep("nap", 1)]);
      first.push(0);
      return [...payload];
    } catch {
      return "caught";
    }
  });

  const id = await client.enqueue("steps", undefined, { payload_base64: "AP8=" });
  assert.deepEqual(await client.result(id), [0, 255]);
  assert.deepEqual(ran, ["a", "b"]);
});

test("a worker leases ahead of quick jobs, and gives back what slow ones hold up", async (context) => {
  // On this clock every job is quick, however busy the machine is.
  const clock = context.mock.method(performance, "now", () => 0);
  const leases = context.mock.method(client, "leaseJobs");
  const releases = context.mock.method(client, "releaseJobs");
  const counts = async () => (await client.getAccount("ahead")).counts;

  const numbers = [...Array(300).keys()];
  await enqueue("ahead", numbers);

  const gate = new AbortController();
  /** @type {number[]} */
  const done = [];
  let running = 0;
  let mostRunning = 0;

  /** @param {Job<number>} job */
  const handler = async ({ payload, attempt }) => {
    mostRunning = Math.max(mostRunning, ++running);
    await (done.length < 100 || gate.signal.aborted || once(gate.signal, "abort"));
    running--;
    done.push(attempt === 1 ? payload : NaN);
  };
  work(context, "ahead", handler, { concurrency: 2 });

  await until(() => done.length >= 100 && releases.mock.callCount() > 0);
  await until(async () => running === 2 && (await counts())?.leased === 2);
  assert(leases.mock.calls.some((call) => (call.arguments[0]?.max_jobs ?? 0) > 2));

  clock.mock.restore();
  gate.abort();
  await until(() => done.length === numbers.length);
  assert.deepEqual(new Set(done), new Set(numbers));
  assert.equal(mostRunning, 2);
});
