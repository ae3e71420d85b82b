// Keeps the open view fresh, and says so when it isn't. No view has a timer of its own.

import { cancelReads, hasCode, SLOW_READ } from "./api.js";
import { find } from "./dom.js";
import * as format from "./format.js";

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {() => Promise<void>} refresh Asks the server, and shows the answer.
 * @property {number} refreshEveryMs 0 while the view is reading something in steps.
 * @property {() => void} [close]
 */

/** Sent to the document, with the server's reason as its detail. The view is closed by then. */
export const TOKEN_REFUSED = "levee-token-refused";

const RETRY_MS = 2000;

// A costly view rests this many times as long as its refresh took, but no longer than the maximum.
const REST_FACTOR = 2;
const MAX_REST_MS = 10_000;

const main = find("main", HTMLElement);
const problem = find("#problem", HTMLElement);
const freshness = find("#freshness", HTMLElement);

/** @type {View | undefined} */
let view;
let updatedAt = "";
let timer = 0;
let latestGeneration = 0;

/**
 * Replaces the open view. Resolves after its first refresh, whether or not that succeeds.
 * @param {View | undefined} next
 */
export function show(next) {
  view?.close?.();
  view = next;
  main.replaceChildren(next?.element ?? "");
  setUpdatedAt("");
  setProblem("");
  return refresh();
}

/** Refreshes at once, in place of any refresh that is under way. A hidden tab sends no requests. */
export async function refresh() {
  const generation = ++latestGeneration;
  clearTimeout(timer);
  cancelReads();
  if (view === undefined || document.hidden) {
    return;
  }

  const refreshed = view;
  const startedAt = performance.now();
  main.ariaBusy = "true";
  /** @type {Error | undefined} */
  const error = await refreshed.refresh().then(
    () => undefined,
    (thrown) => thrown,
  );
  if (generation !== latestGeneration) {
    return;
  }
  main.ariaBusy = "false";

  if (error === undefined) {
    setUpdatedAt(format.timeOfDay(new Date().toISOString()));
    setProblem("");
    timer = setTimeout(refresh, pauseAfter(refreshed, performance.now() - startedAt));
  } else if (hasCode(error, "unauthenticated")) {
    show(undefined);
    document.dispatchEvent(new CustomEvent(TOKEN_REFUSED, { detail: error.message }));
  } else {
    setProblem(error.message);
    timer = setTimeout(refresh, RETRY_MS);
  }
}

/**
 * @param {View} refreshed
 * @param {number} takenMs
 */
function pauseAfter({ refreshEveryMs }, takenMs) {
  const restMs = Math.min(REST_FACTOR * takenMs, MAX_REST_MS);
  return refreshEveryMs === 0 ? 0 : Math.max(refreshEveryMs, restMs);
}

/** @param {string} time */
function setUpdatedAt(time) {
  updatedAt = time;
  freshness.textContent = time && `Updated ${time} UTC`;
}

/** @param {string} reason Empty if the view is up to date. */
function setProblem(reason) {
  const text = updatedAt
    ? `This view is from ${updatedAt} UTC, and is not up to date: ${reason}.`
    : `This view can't be shown: ${reason}.`;

  // A screen reader would announce the same text again.
  if (reason && problem.textContent !== text) {
    problem.textContent = text;
  }
  problem.hidden = !reason;
  main.classList.toggle("stale", Boolean(reason));
}

document.addEventListener("visibilitychange", refresh);
document.addEventListener(SLOW_READ, () => {
  if (problem.hidden && main.ariaBusy === "true") {
    setProblem("the server hasn't answered yet");
  }
});
