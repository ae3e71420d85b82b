// Shows the view that the address names, and keeps it fresh.

import { account } from "./account.js";
import { accounts, deadJobs } from "./accounts.js";
import { ACTION_DONE } from "./actions.js";
import { ApiError } from "./api.js";
import { channels } from "./channels.js";
import { cluster } from "./cluster.js";
import { find } from "./dom.js";
import { overview } from "./overview.js";
import { partitions } from "./partitions.js";
import { askForToken, setUpTokenPrompt, storedToken } from "./token.js";

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {() => Promise<void>} refresh Asks the server, and shows the answer.
 * @property {number} [refreshEveryMs] If absent, it refreshes only at first and after an action.
 * @property {() => void} [close]
 */

/** @type {Map<string, (parameters: URLSearchParams) => View>} */
const VIEWS = new Map(
  Object.entries({ overview, channels, partitions, accounts, account, dead: deadJobs, cluster }),
);

const RETRY_MS = 2000;

const main = find("main", HTMLElement);
const problem = find("#problem", HTMLElement);

/** @type {View} */
let view;
let timer = 0;
let latestGeneration = 0;

function open() {
  const [requested, query] = location.hash.slice(1).split("?");
  const name = VIEWS.has(requested) ? requested : "overview";

  for (const tab of document.querySelectorAll("nav a")) {
    const isCurrent = tab.getAttribute("href") === `#${name === "account" ? "accounts" : name}`;
    tab.setAttribute("aria-current", isCurrent ? "page" : "false");
  }

  view?.close?.();
  view = (VIEWS.get(name) ?? overview)(new URLSearchParams(query));
  main.replaceChildren(view.element);
  refresh();
}

// A hidden tab sends no requests.
async function refresh() {
  clearTimeout(timer);
  if (document.hidden) {
    return;
  }

  const generation = ++latestGeneration;
  main.ariaBusy = "true";
  /** @type {Error | undefined} */
  const error = await view.refresh().then(
    () => undefined,
    (thrown) => thrown,
  );
  if (generation !== latestGeneration) {
    return;
  }

  main.ariaBusy = "false";
  main.classList.toggle("stale", error !== undefined);
  problem.hidden = error === undefined;
  problem.textContent = error ? `This view is not up to date: ${error.message}.` : "";

  const code = error instanceof ApiError ? error.code : undefined;
  if (code === "unauthenticated") {
    problem.hidden = true;
    askForToken(storedToken() ? "The server doesn't know that token." : "");
  } else if (code === "unavailable" || view.refreshEveryMs) {
    timer = setTimeout(refresh, error ? RETRY_MS : view.refreshEveryMs);
  }
}

setUpTokenPrompt(refresh);
window.addEventListener("hashchange", open);
document.addEventListener("visibilitychange", refresh);
document.addEventListener(ACTION_DONE, refresh);
open();
