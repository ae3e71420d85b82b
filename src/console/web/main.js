// Opens the view that the address names.

import { account } from "./account.js";
import { accounts, deadJobs } from "./accounts.js";
import { channels } from "./channels.js";
import { cluster } from "./cluster.js";
import { box, find, rememberFocus } from "./dom.js";
import { job } from "./job.js";
import { overview } from "./overview.js";
import { partitions } from "./partitions.js";
import { show, TOKEN_REFUSED } from "./refresh.js";
import { askForToken, setUpTokenControls } from "./token.js";

/** @import { View } from "./refresh.js" */

/** @type {Map<string, (parameters: URLSearchParams) => View>} */
const VIEWS = new Map(
  Object.entries({
    overview,
    channels,
    partitions,
    accounts,
    account,
    job,
    dead: deadJobs,
    cluster,
  }),
);

/** The tab of each view that has none of its own. */
const TABS = new Map(Object.entries({ account: "accounts", job: "accounts" }));

const main = find("main", HTMLElement);

async function open() {
  const [requested, query] = location.hash.slice(1).split("?");
  const name = VIEWS.has(requested) ? requested : "overview";

  for (const tab of document.querySelectorAll("nav a")) {
    const isCurrent = tab.getAttribute("href") === `#${TABS.get(name) ?? name}`;
    tab.setAttribute("aria-current", isCurrent ? "page" : "false");
  }

  const restoreFocus = rememberFocus(main);
  await show(createView(name, new URLSearchParams(query)));
  restoreFocus();
}

/**
 * @param {string} name
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
function createView(name, parameters) {
  try {
    return (VIEWS.get(name) ?? overview)(parameters);
  } catch (error) {
    return { element: box("stack"), refresh: () => Promise.reject(error), refreshEveryMs: 0 };
  }
}

setUpTokenControls(open, () => show(undefined));
document.addEventListener(TOKEN_REFUSED, (event) => {
  askForToken(/** @type {CustomEvent<string>} */ (event).detail);
});
window.addEventListener("hashchange", open);
open();
