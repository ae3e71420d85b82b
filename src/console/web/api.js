// Calls to the server that served this page.

import { storedToken } from "./token.js";

/** @typedef {Record<string, string | number | null | undefined>} Query */

const TIMEOUT_MS = 30_000;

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

/**
 * @param {string} path Below /v1/.
 * @param {Query} query
 */
export function get(path, query = {}) {
  return call("GET", path + queryString(query));
}

/**
 * @param {string} method
 * @param {string} path Below /v1/.
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function call(method, path, body) {
  const token = storedToken();
  let reply;
  try {
    const response = await fetch(`v1/${path}`, {
      method,
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    reply = JSON.parse(await response.text(), keepLargeIntegers);
  } catch {
    throw new ApiError("unavailable", "the server doesn't answer");
  }

  if (reply.error) {
    throw new ApiError(reply.error.code, reply.error.message);
  }
  return reply;
}

/**
 * The next items of a list whose pages may be short or empty while more follows.
 * @param {string} path
 * @param {string} member The reply's member that holds the items.
 * @param {Query} query
 * @returns {Promise<{items: any[], cursor?: string}>}
 */
export async function firstItems(path, member, query) {
  const maxPages = 20;

  let page = await get(path, query);
  for (let pages = 1; pages < maxPages && page.cursor && page[member].length === 0; pages++) {
    page = await get(path, { ...query, cursor: page.cursor });
  }
  return { items: page[member], cursor: page.cursor };
}

/**
 * Payloads and metadata often hold 64-bit IDs, which a JavaScript number would round.
 * @param {string} _key
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepLargeIntegers(_key, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && context?.source ? Reflect.get(JSON, "rawJSON")(context.source) : value;
}
