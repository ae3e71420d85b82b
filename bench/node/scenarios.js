"use strict";

const crypto = require("node:crypto");
const { setTimeout: sleep } = require("node:timers/promises");
const sideBySide = require("./side_by_side.js");

const PAYLOAD_TEXT_BYTES = 180; // With its number and braces, about 200 bytes of JSON.

const NOISE = crypto.randomBytes(3 << 20).toString("base64");

function payload(number) {
  const start = (number * PAYLOAD_TEXT_BYTES) % (NOISE.length - PAYLOAD_TEXT_BYTES);
  return { n: number, text: NOISE.slice(start, start + PAYLOAD_TEXT_BYTES) };
}

function expect(condition, problem) {
  if (!condition) {
    throw new Error(problem);
  }
}

async function secondsFor(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

// Job number n belongs to account n modulo `accounts`.
async function fill(queue, { jobs, accounts, batch, clients }) {
  let made = 0;
  const seconds = await secondsFor(() =>
    sideBySide(clients, async () => {
      while (made < jobs) {
        const next = Array.from({ length: Math.min(batch, jobs - made) }, () => ({
          account: `tenant-${made % accounts}`,
          payload: payload(made++),
        }));
        await queue.enqueue(next);
      }
    }),
  );
  return { seconds };
}

async function drain(queue, { jobs }) {
  return { seconds: await secondsFor(() => queue.work(jobs, () => {})) };
}

// Drains the jobs of one `fill`, and checks that each comes once.
async function work(queue, { jobs }) {
  const deliveries = new Uint8Array(jobs);
  const seconds = await secondsFor(() => queue.work(jobs, ({ n }) => void ++deliveries[n]));
  expect(
    deliveries.every((count) => count === 1),
    "a job was lost or came twice",
  );
  return { seconds };
}

async function cycle(queue, options) {
  const filling = await fill(queue, options);
  const draining = await work(queue, options);
  return { seconds: filling.seconds + draining.seconds };
}

// One job of another account arrives while the workers are busy with a flood.
async function quiet(queue, options) {
  await fill(queue, options);

  const arrivesAfter = Math.ceil(options.jobs / 20);
  const findings = {};
  let started = 0;
  let sentAt;

  await queue.work(options.jobs + 1, ({ isQuiet }) => {
    if (isQuiet) {
      findings.milliseconds = performance.now() - sentAt;
      findings.overtaken_by = started - arrivesAfter;
    } else if (++started === arrivesAfter) {
      sentAt = performance.now();
      queue.enqueue([{ account: "quiet", payload: { isQuiet: true } }]);
    }
  });
  return findings;
}

// The median time of a lease from one client, which replaces each job that it takes.
async function lease(queue, { size, samples }) {
  const times = [];
  while (times.length < samples) {
    let jobs;
    times.push(await secondsFor(async () => (jobs = await queue.lease(size))));
    expect(jobs.length === size, "a lease came back short");

    await queue.complete(jobs);
    await queue.enqueue(jobs.map((job) => ({ account: job.account, payload: job.payload })));
  }

  times.sort((left, right) => left - right);
  return { seconds: times[samples >> 1] };
}

// Every worker is busy with a flood, one job at a time, while another account's jobs arrive at
// random. A wait runs from the enqueue's request to the start of the job.
async function saturated(queue, { workers, run_ms: runMs, samples }) {
  const waits = [];
  const working = sideBySide(workers, async () => {
    while (waits.length < samples) {
      const jobs = await queue.lease(1);
      expect(jobs.length === 1, "the flood ran out");
      if (jobs[0].account === "quiet") {
        waits.push(performance.now() - jobs[0].payload.sentAt);
      }

      await sleep(runMs);
      await queue.complete(jobs);
    }
  });

  for (let sent = 0; sent < samples; ++sent) {
    await sleep(2 * runMs * Math.random());
    queue.enqueue([{ account: "quiet", payload: { sentAt: performance.now() } }]);
  }
  await working;

  waits.sort((left, right) => left - right);
  return { p50_ms: waits[samples >> 1], p99_ms: waits[Math.floor(samples * 0.99)] };
}

module.exports = { fill, drain, work, cycle, quiet, lease, saturated };
