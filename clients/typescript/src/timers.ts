/** A timer that is set for longer fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** As `work`, but it rejects with the signal's reason as soon as that aborts. */
export async function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  let onAbort = () => {};
  const aborted = new Promise<never>((_, reject) => {
    onAbort = () => reject(signal?.reason as Error);
  });

  signal?.addEventListener("abort", onAbort);
  if (signal?.aborted) {
    onAbort();
  }
  try {
    return await Promise.race([aborted, work]);
  } finally {
    signal?.removeEventListener("abort", onAbort);
  }
}

export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const passed = new Promise((wake) => (timer = setTimeout(wake, Math.min(ms, LONGEST_TIMER_MS))));
  await unlessAborted(passed, signal).finally(() => clearTimeout(timer));
}

/** Aborts one request when it takes too long, or when its caller's signal aborts. */
export class Watchdog {
  readonly #controller = new AbortController();
  readonly #caller?: AbortSignal;

  readonly signal = this.#controller.signal;
  readonly hangUp = () => this.#controller.abort();

  constructor(caller?: AbortSignal) {
    caller?.throwIfAborted();
    caller?.addEventListener("abort", this.hangUp);
    this.#caller = caller;
  }

  /** Waits for `work`, which must end when `signal` aborts. */
  async within<T>(ms: number, work: Promise<T>): Promise<T> {
    const expire = () => this.#controller.abort(new Error(`no answer in ${ms} ms`));
    const timer = setTimeout(expire, Math.min(ms, LONGEST_TIMER_MS));
    try {
      return await work;
    } finally {
      clearTimeout(timer);
    }
  }

  close(): void {
    this.#caller?.removeEventListener("abort", this.hangUp);
  }
}
