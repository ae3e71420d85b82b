// Calls to the server that served this page.

import { parseKeepingStoredJson, stringifyKeepingStoredJson } from "./stored-json.js";
import { storedToken } from "./token.js";

/** @typedef {Record<string, string | number | null | undefined>} Query */

/** Sent to the document when a read has had no answer for a while. */
export const SLOW_READ = "levee-slow-read";

const SLOW_READ_MS = 3000;
const READ_TIMEOUT_MS = 10_000;
const CHANGE_TIMEOUT_MS = 30_000;

// Only these replies hold JSON that users have stored.
const HAS_STORED_JSON = /^(accounts\/|channels\/|search\?)/;

let reads = new AbortController();

/**
 * Its code is the server's, or "no_answer" for a read that got none. As with the server, only a
 * change that fails with "unknown" may have been made.
 */
export class ApiError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * @param {unknown} error
 * @param {string} code
 */
export function hasCode(error, code) {
  return error instanceof ApiError && error.code === code;
}

/**
 * A query string of the parameters that have a value, with its "?".
 * @param {Query} query
 */
export function queryString(query) {
  const parameters = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value !== null && value !== undefined && value !== "") {
      parameters.set(name, String(value));
    }
  }
  return parameters.size > 0 ? `?${parameters}` : "";
}

/**
 * Encodes a name as one segment of a path.
 * @param {string} name
 */
export function segment(name) {
  if (name === "." || name === "..") {
    throw new Error(`a browser can't ask for the name "${name}": use the levee command`);
  }
  return encodeURIComponent(name);
}

/** @param {string} name */
export function functionPath(name) {
  return `functions/${segment(name)}`;
}

/** @param {string} account */
export function accountPath(account) {
  return `accounts/${segment(account)}`;
}

/**
 * @param {string} account
 * @param {string} id
 */
export function jobPath(account, id) {
  return `${accountPath(account)}/jobs/${segment(id)}`;
}

/**
 * @param {string} path Below /v1/.
 * @param {Query} query
 */
export async function get(path, query = {}) {
  const signal = AbortSignal.any([reads.signal, AbortSignal.timeout(READ_TIMEOUT_MS)]);
  const slowTimer = setTimeout(() => document.dispatchEvent(new Event(SLOW_READ)), SLOW_READ_MS);
  try {
    return await exchange(path + queryString(query), { signal }, noAnswer());
  } finally {
    clearTimeout(slowTimer);
  }
}

/** Fails the reads that are under way, so that a late answer can't replace a newer one. */
export function cancelReads() {
  reads.abort();
  reads = new AbortController();
}

/**
 * @param {string} method
 * @param {string} path Below /v1/.
 * @param {object} [body]
 */
export function change(method, path, body) {
  const signal = AbortSignal.timeout(CHANGE_TIMEOUT_MS);
  const lost = new ApiError("unknown", "no reply came");
  return exchange(path, { method, body: stringifyKeepingStoredJson(body), signal }, lost);
}

/**
 * A read for an action, which a refresh must not cancel.
 * @param {string} path Below /v1/.
 */
export function reread(path) {
  return exchange(path, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) }, noAnswer());
}

/**
 * Asks what a POST would do.
 * @param {string} path Below /v1/.
 * @param {object} body
 */
export function rehearse(path, body) {
  const signal = AbortSignal.timeout(READ_TIMEOUT_MS);
  const request = { method: "POST", body: JSON.stringify({ ...body, dry_run: true }), signal };
  return exchange(path, request, noAnswer());
}

/**
 * For a part that a view can do without: a token may allow one part and not another, and one store
 * may be down while another is up. A server that doesn't answer still fails the whole view.
 * @template Value
 * @param {Promise<Value>} reading
 * @returns {Promise<Value | ApiError>}
 */
export async function orRefusal(reading) {
  try {
    return await reading;
  } catch (error) {
    if (error instanceof ApiError && !["no_answer", "unauthenticated"].includes(error.code)) {
      return error;
    }
    throw error;
  }
}

/**
 * The next items of a list whose pages may be short or empty while more follows.
 * @param {string} path
 * @param {string} member The reply's member that holds the items.
 * @param {Query & {limit: number}} query
 * @param {number} enough It reads on until it has this many, for a bounded number of pages.
 * @returns {Promise<{items: any[], cursor?: string, replies: any[]}>}
 */
export async function firstItems(path, member, query, enough = query.limit) {
  const maxPages = 20;

  let page = await get(path, query);
  const replies = [page];
  const items = [...page[member]];
  while (replies.length < maxPages && page.cursor && items.length < enough) {
    page = await get(path, { ...query, limit: query.limit - items.length, cursor: page.cursor });
    replies.push(page);
    items.push(...page[member]);
  }
  return { items, cursor: page.cursor, replies };
}

function noAnswer() {
  return new ApiError("no_answer", "the server doesn't answer");
}

/**
 * @param {string} path
 * @param {RequestInit} request
 * @param {ApiError} ifLost Thrown if no reply comes, or one that isn't the server's.
 * @returns {Promise<any>}
 */
async function exchange(path, request, ifLost) {
  const token = storedToken();
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  const parse = HAS_STORED_JSON.test(path) ? parseKeepingStoredJson : JSON.parse;

  let response, reply;
  try {
    response = await fetch(`v1/${path}`, { ...request, headers });
    reply = parse(await response.text());
  } catch {
    throw ifLost;
  }

  if (!response.ok) {
    throw reply?.error?.code ? new ApiError(reply.error.code, reply.error.message) : ifLost;
  }
  return reply;
}
