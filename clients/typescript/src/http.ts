// How an operation becomes an HTTP request, and a failed one a typed error.

import type * as types from "./api.js";
import { errorOf, invalid, type LeveeError } from "./errors.js";
import { type Incoming, readJson } from "./network.js";
import type { Fields } from "./retry.js";

export interface HttpRequest {
  method: string;
  target: string;
  body?: string;
}

/** For the errors of a proxy, which have no code of Levee's. */
const STATUS_CODES: Record<number, types.ErrorCode> = {
  401: "unauthenticated",
  403: "permission_denied",
  404: "not_found",
  409: "failed_precondition",
  429: "resource_exhausted",
  503: "unavailable",
};

/** After these errors of Node.js, the request has not been sent. A browser doesn't say. */
const NOT_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|CERT|SIGNATURE/;

/** These hold the user's own JSON, whose numbers are not IDs. */
const FREE_FORM = new Set(["payload", "metadata", "result", "progress"]);

/** A message's ID that has been a number has been rounded, and may now be another's. */
function refuseRoundedIds(name: string, value: unknown): void {
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    throw invalid(`${name} is too large for a number, so give it as a string; got ${value}`);
  }
  if (typeof value === "object" && value !== null && !FREE_FORM.has(name)) {
    for (const key in value) {
      refuseRoundedIds(Array.isArray(value) ? name : key, (value as Fields)[key]);
    }
  }
}

/** A URL loses a segment that is empty or dots, and would then name something else. */
function segment(name: string, value: unknown): string {
  if (typeof value !== "string") {
    throw invalid(`${name} must be a string, got ${typeof value}`);
  }
  if (["", ".", ".."].includes(value) || !value.isWellFormed()) {
    throw invalid(`${name} can't be ${JSON.stringify(value)}`);
  }
  return encodeURIComponent(value);
}

/** @param names The values of the route's `{parameters}`, in its order. */
export function encode(route: string, names: string[], fields: Fields): HttpRequest {
  const [method, template] = route.split(" ") as [string, string];
  let next = 0;
  const path = template.replaceAll(/{(\w+)}/g, (_, name: string) => segment(name, names[next++]));

  refuseRoundedIds("", fields);
  if (method !== "GET" && method !== "DELETE") {
    return { method, target: path, body: JSON.stringify(fields) };
  }

  const pairs = Object.entries(fields).flatMap(([name, values]) =>
    [(values ?? []) as string].flat().map((value) => `${name}=${encodeURIComponent(value)}`),
  );
  return { method, target: pairs.length > 0 ? `${path}?${pairs.join("&")}` : path };
}

/** Retry-After is a number of seconds, or a date. */
function retryAfterMs(header: string): number | undefined {
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms >= 0 ? ms : undefined;
}

/** The error in a response that isn't a success. */
export async function refusal(url: string, response: Incoming): Promise<LeveeError> {
  const { status, retryAfter } = response;
  const body = (await readJson(response).catch(() => null)) as { error?: types.Error } | null;
  const fallback: types.Error = {
    code: STATUS_CODES[status] ?? (status < 500 ? "invalid_argument" : "unknown"),
    message: `${url} answered with HTTP ${status}`,
  };
  return errorOf(body?.error?.code ? body.error : fallback, {
    retryAfterMs: retryAfterMs(retryAfter ?? ""),
  });
}

/** The error for a request that got no whole response. */
export function networkError(url: string, failure: unknown): LeveeError {
  const cause = ((failure as Error).cause ?? failure) as Error & { code?: string };
  const code = NOT_CONNECTED.test(cause.code ?? "") ? "unavailable" : "unknown";
  return errorOf({ code, message: `${url}: ${cause.message || cause.code}` }, { cause });
}
