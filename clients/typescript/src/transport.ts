import { errorOf, invalid, UnauthenticatedError } from "./errors.js";
import { encode, type HttpRequest, networkError, refusal } from "./http.js";
import { type Incoming, readJson, send } from "./network.js";
import * as retries from "./retry.js";
import { unlessAborted, Watchdog } from "./timers.js";

declare const process: { env: Record<string, string | undefined> } | undefined;

export interface ClientOptions {
  /** By default `LEVEE_URL`, or else http://127.0.0.1:7480. In a browser it may be relative. */
  url?: string;

  /** By default `LEVEE_TOKEN`. A function is called again when its token is refused. */
  token?: string | (() => string | Promise<string>);

  /** How long one try may take beyond the request's `wait_ms`; 30,000 by default. */
  timeoutMs?: number;

  /** For how long after its first failure a call is tried again; 60,000 by default. */
  retryForMs?: number;
}

export interface CallOptions {
  /** Ends the call, which rejects with the signal's reason. A write may still happen. */
  signal?: AbortSignal;
}

function baseUrl(given: string): string {
  const page = (globalThis as { location?: { href: string } }).location?.href;
  const url = URL.canParse(given, page) ? new URL(given, page) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw invalid(`url must start with http:// or https://, got ${JSON.stringify(given)}`);
  }
  return url.origin + url.pathname.replace(/\/$/, "");
}

/** Sends every request, so that all have the same tokens, timeouts and retries. */
export class Transport {
  readonly url: string;
  readonly timeoutMs: number;
  readonly retryForMs: number;

  readonly #source: ClientOptions["token"];
  #token?: Promise<string | undefined>;

  constructor(options: ClientOptions) {
    const environment = typeof process === "undefined" ? {} : process.env;
    this.url = baseUrl(options.url ?? (environment.LEVEE_URL || "http://127.0.0.1:7480"));
    this.timeoutMs = options.timeoutMs ?? 30_000;
    this.retryForMs = options.retryForMs ?? 60_000;
    this.#source = options.token ?? environment.LEVEE_TOKEN;
  }

  get renewsToken(): boolean {
    return typeof this.#source === "function";
  }

  async call<Reply>(
    operation: string,
    route: string,
    names: string[],
    { signal, ...given }: CallOptions = {},
  ): Promise<Reply> {
    const fields = retries.withKeys(operation, given);
    const request = encode(route, names, fields);

    // A bulk cancel lasts as long as its jobs need.
    const waitMs = operation === "CancelJobs" ? Infinity : Number(fields.wait_ms ?? 0);
    const attempt = () => this.#exchange(request, this.timeoutMs + waitMs, signal);
    const isRepeatable = retries.isRepeatable(operation, request.method, fields);
    const policy = { retryForMs: this.retryForMs, isRepeatable, signal };

    const list = retries.BATCHES[operation]?.list;
    if (list) {
      const attemptBatch = async () => (await attempt())[list] as retries.Entry[];
      return { [list]: await retries.retryBatch(attemptBatch, policy) } as Reply;
    }
    return (await retries.retry(attempt, policy)) as Reply;
  }

  /** One try, or two if the token is due for renewal. The response is a success. */
  async open(request: HttpRequest, signal: AbortSignal): Promise<Incoming> {
    try {
      return await this.#send(request, signal);
    } catch (error) {
      if (error instanceof UnauthenticatedError && this.renewsToken) {
        return this.#send(request, signal);
      }
      throw error;
    }
  }

  async #exchange(request: HttpRequest, timeoutMs: number, signal?: AbortSignal) {
    const watchdog = new Watchdog(signal);
    const reply = this.open(request, watchdog.signal).then((response) =>
      readJson(response).catch((failure) => Promise.reject(networkError(this.url, failure))),
    );

    try {
      return (await watchdog.within(timeoutMs, reply)) as retries.Fields;
    } finally {
      watchdog.close();
    }
  }

  async #send({ method, target, body }: HttpRequest, signal: AbortSignal): Promise<Incoming> {
    const pending = (this.#token ??= this.#newToken());
    const token = await unlessAborted(pending, signal).catch((error) => {
      this.#forget(pending);
      const message = "the token function didn't answer in time";
      throw signal.aborted ? errorOf({ code: "unavailable", message }) : error;
    });

    const headers: Record<string, string> = body ? { "content-type": "application/json" } : {};
    if (token) {
      headers.authorization = `Bearer ${token}`;
    }

    const response = await send(this.url + target, { method, headers, body, signal }).catch(
      (failure) => {
        throw networkError(this.url, failure);
      },
    );

    if (response.status === 401) {
      this.#forget(pending);
    }
    if (response.status !== 200) {
      throw await refusal(this.url, response);
    }
    return response;
  }

  async #newToken(): Promise<string | undefined> {
    const token = (
      typeof this.#source === "function" ? await this.#source() : this.#source
    )?.trim();
    if (token && /[^ -~]/.test(token)) {
      throw invalid("the token must be printable ASCII");
    }
    return token;
  }

  /** Calls that fail together share one new token. */
  #forget(token: Promise<string | undefined>): void {
    if (this.#token === token) {
      this.#token = undefined;
    }
  }
}
