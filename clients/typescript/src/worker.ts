import type * as types from "./api.js";
import { Attempt } from "./attempt.js";
import type { Client } from "./client.js";
import { invalid, isTransient, LeveeError } from "./errors.js";
import type { Handler } from "./job.js";
import { Lease, type Terms } from "./lease.js";
import { Reports } from "./reports.js";
import { backoffMs } from "./retry.js";
import { sleep } from "./timers.js";

declare const process: Record<"on" | "off", (signal: string, listener: () => void) => void>;

const STOP_SIGNALS = ["SIGTERM", "SIGINT"];
const LONG_POLL_MS = 20_000;
const LARGEST_LEASE = 250;

// A round trip takes longer than a quick job, so a worker with a backlog of those leases *ahead* of
// its free slots: one more for each job that ends within QUICK_MS of its lease, and one fewer for
// each that doesn't. Jobs that still find no slot are given back, for other workers to take.
const QUICK_MS = 10;
const MOST_AHEAD = 1000;
const GIVE_BACK_AFTER_MS = 100;
const LEASE_REQUESTS_AHEAD = 2;

/** On a stop, how long a lease's reply may still arrive. Its jobs are then given back. */
const LAST_LEASE_MS = 500;

/** After the drain, how long the releases of unfinished jobs may take. */
const LAST_REPORTS_MS = 5000;

export interface WorkerOptions {
  /** How many handlers may run at once; 10 by default. */
  concurrency?: number;

  /** How soon a dead worker's jobs run again; 30,000 by default. Leases are extended meanwhile. */
  leaseMs?: number;

  /** How long running jobs may take after a stop, before they are released; 25,000 by default. */
  drainMs?: number;

  /** The pool of shards to take jobs from. */
  pool?: string;

  /** Is told of handlers' errors, and of requests that were given up. By default it logs them. */
  onError?: (error: unknown, job?: types.Job) => void;
}

function logError(error: unknown, job?: types.Job): void {
  const subject = job
    ? `job ${JSON.stringify(job.id)} of ${JSON.stringify(job.function)}`
    : "worker";
  console.error("levee: %s:", subject, error);
}

/** Waits for `work`, unless `ms` pass or `patience` is aborted first. Then it aborts `patience`. */
async function atMost(ms: number, work: Promise<void>, patience: AbortController): Promise<void> {
  await Promise.race([work, sleep(ms, patience.signal).catch(() => {})]);
  patience.abort();
}

/** Runs jobs with a handler for each function. It needs Node.js, and runs only once. */
export class Worker {
  readonly #client: Client;
  readonly #handlers: Map<string, Handler>;
  readonly #concurrency: number;
  readonly #drainMs: number;
  readonly #pool?: string;
  readonly #terms: Terms;

  readonly #stopping = new AbortController();
  readonly #impatient = new AbortController();
  readonly #leasing = new AbortController();
  readonly #reporting = new AbortController();

  /** Each lease, from its arrival until its handler has returned and its last report is answered. */
  readonly #held = new Set<Lease>();

  /** Those of them that have had no slot yet, oldest first. */
  readonly #waiting: Lease[] = [];

  #running = 0;
  #requests = 0;
  #requestedJobs = 0;
  #ahead = 0;
  #hasBacklog = false;
  #hasStarted = false;
  #leaseFailures = 0;
  #refusal?: LeveeError;
  #giveBackTimer?: ReturnType<typeof setTimeout>;

  /** Wakes `run` after any change to the above. */
  #wake = () => {};
  #changed?: Promise<void>;

  constructor(client: Client, handlers: Record<string, Handler>, options: WorkerOptions = {}) {
    const { concurrency = 10, leaseMs = 30_000, drainMs = 25_000, onError = logError } = options;
    this.#handlers = new Map(Object.entries(handlers));

    const given = [...this.#handlers.values()];
    if (given.length === 0 || given.some((handler) => typeof handler !== "function")) {
      throw invalid("handlers must be an object of one or more functions, by their names");
    }
    if (!Number.isInteger(concurrency) || concurrency < 1) {
      throw invalid(`concurrency must be a whole number from 1, got ${concurrency}`);
    }

    this.#client = client;
    this.#concurrency = concurrency;
    this.#drainMs = drainMs;
    this.#pool = options.pool;
    this.#terms = { leaseMs, onError, reports: new Reports(client, this.#reporting.signal) };
  }

  /**
   * Works through any outage until SIGTERM, SIGINT or `stop`, and resolves once it has drained. It
   * rejects if the server refuses to lease, as for a wrong token.
   */
  async run(): Promise<void> {
    if (this.#hasStarted) {
      throw new Error("a worker runs only once");
    }
    this.#hasStarted = true;

    const onSignal = () => (this.#stopping.signal.aborted ? this.#impatient.abort() : this.stop());
    STOP_SIGNALS.forEach((signal) => process.on(signal, onSignal));
    const heartbeats = setInterval(() => {
      this.#held.forEach((lease) => void lease.heartbeat());
    }, this.#terms.leaseMs / 3);

    while (!this.#stopping.signal.aborted) {
      this.#requestJobs();
      await this.#change();
    }
    await this.#drain();

    clearInterval(heartbeats);
    STOP_SIGNALS.forEach((signal) => process.off(signal, onSignal));
    if (this.#refusal) {
      throw this.#refusal;
    }
  }

  /** Takes no more jobs, and lets `run` resolve when the running ones have ended. */
  stop(): void {
    this.#stopping.abort();
    this.#wake();
  }

  #change(): Promise<void> {
    return (this.#changed ??= new Promise((resolve) => {
      this.#wake = () => {
        this.#changed = undefined;
        resolve();
      };
    }));
  }

  #requestJobs(): void {
    while (this.#requests < (this.#ahead > 0 ? LEASE_REQUESTS_AHEAD : 1)) {
      const room = this.#concurrency + this.#ahead - this.#held.size - this.#requestedJobs;
      if (room <= 0) {
        return;
      }
      void this.#lease(Math.min(room, LARGEST_LEASE));
    }
  }

  async #lease(count: number): Promise<void> {
    const { signal } = this.#leasing;
    this.#requests++;
    this.#requestedJobs += count;

    try {
      const { jobs } = await this.#client.leaseJobs({
        functions: [...this.#handlers.keys()],
        pool: this.#pool,
        max_jobs: count,
        lease_ms: this.#terms.leaseMs,
        wait_ms: this.#ahead > 0 ? 0 : LONG_POLL_MS, // The jobs that come later may be slow.
        signal,
      });
      this.#leaseFailures = 0;
      // A crash costs every held job an attempt, so jobs with none to spare aren't leased ahead.
      this.#hasBacklog =
        jobs.length === count && jobs.every((job) => job.attempt < job.max_attempts);
      this.#ahead = this.#hasBacklog ? this.#ahead : 0;
      this.#accept(jobs);
    } catch (error) {
      this.#ahead = 0;
      if (error instanceof LeveeError && !isTransient(error)) {
        this.#refusal = error;
        this.stop();
      } else if (!signal.aborted) {
        this.#terms.onError(error);
        await sleep(backoffMs(this.#leaseFailures++, error), signal).catch(() => {});
      }
    } finally {
      this.#requests--;
      this.#requestedJobs -= count;
      this.#wake();
    }
  }

  #accept(jobs: types.Job[]): void {
    const now = performance.now();
    for (const job of jobs) {
      const lease = new Lease(job, now, this.#terms);
      this.#held.add(lease);
      this.#waiting.push(lease);
    }

    this.#startWaiting();
    if (this.#stopping.signal.aborted) {
      this.#giveBack();
    } else if (this.#waiting.length > 0) {
      this.#giveBackTimer ??= setTimeout(() => this.#giveBack(), GIVE_BACK_AFTER_MS);
    }
  }

  #startWaiting(): void {
    while (this.#running < this.#concurrency && this.#waiting.length > 0) {
      if (this.#stopping.signal.aborted) {
        return;
      }
      void this.#work(this.#waiting.shift()!);
    }

    if (this.#waiting.length === 0) {
      clearTimeout(this.#giveBackTimer);
      this.#giveBackTimer = undefined;
    }
  }

  #giveBack(): void {
    clearTimeout(this.#giveBackTimer);
    this.#giveBackTimer = undefined;
    this.#ahead = 0;

    for (const lease of this.#waiting.splice(0)) {
      void lease.release().then(() => this.#drop(lease));
    }
  }

  async #work(lease: Lease): Promise<void> {
    try {
      await lease.complete(await this.#runInSlot(lease));
    } catch (error) {
      await lease.fail(error);
    } finally {
      this.#drop(lease);
    }
  }

  async #runInSlot(lease: Lease): Promise<unknown> {
    if (lease.interruption) {
      return;
    }

    this.#running++;
    try {
      return await Attempt.run(this.#handlers.get(lease.job.function)!, lease);
    } finally {
      const now = performance.now();
      const isQuick = this.#hasBacklog && now - lease.grantedAt < QUICK_MS;
      this.#ahead = Math.max(0, Math.min(this.#ahead + (isQuick ? 1 : -1), MOST_AHEAD));
      this.#running--;

      // Handlers that never wait for anything would keep the timer from firing.
      if (now - (this.#waiting[0]?.grantedAt ?? now) > GIVE_BACK_AFTER_MS) {
        this.#giveBack();
      }
      this.#startWaiting();
    }
  }

  #drop(lease: Lease): void {
    this.#held.delete(lease);
    this.#wake();
  }

  async #drain(): Promise<void> {
    this.#giveBack();
    const lastLease = setTimeout(() => this.#leasing.abort(), LAST_LEASE_MS);
    const idle = this.#until(() => this.#requests + this.#held.size === 0);
    await atMost(this.#drainMs, idle, this.#impatient);
    clearTimeout(lastLease);
    this.#leasing.abort();

    await atMost(LAST_REPORTS_MS, this.#abandon(), this.#reporting);
  }

  /** Releases the unfinished jobs, and waits for the reports under way but for no handler. */
  async #abandon(): Promise<void> {
    await Promise.all([...this.#held].map((lease) => lease.abandon()));
    await this.#until(() => [...this.#held].every((lease) => lease.interruption));
  }

  async #until(isDone: () => boolean): Promise<void> {
    while (!isDone()) {
      await this.#change();
    }
  }
}
