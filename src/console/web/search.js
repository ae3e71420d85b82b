// Searches a channel or its account. The address holds the query `q`, the scope `in` and the cursor
// `page`, while `cursor` stays that of the list of channels.

import { ApiError, firstItems, orRefusal } from "./api.js";
import { box, element, update } from "./dom.js";
import { describeMessage } from "./message.js";
import { callout, empty, form, go, hrefTo, linkButton, nameLink, panel } from "./widgets.js";

/** @import { View } from "./refresh.js" */

const PAGE_SIZE = 25;
const REFRESH_MS = 5000;
const REFRESH_WHILE_INDEXING_MS = 1000;
const STILL_INDEXING = "Older history is still being indexed, so matches may be missing.";

/**
 * Searching for nothing leads back to the channel's history.
 * @param {string} id The open channel.
 * @param {URLSearchParams} parameters
 */
export function searchForm(id, parameters) {
  const words = element("input", {
    type: "search",
    name: "q",
    value: parameters.get("q") ?? "",
    placeholder: 'words, "a phrase", -without, prefix*',
    "aria-label": "Search messages",
  });
  const scope = element("input", { type: "checkbox", name: "in", value: "account" });
  scope.checked = parameters.get("in") === "account";

  const cursor = parameters.get("cursor");
  const created = form(
    (values) => go(hrefTo("channels", { id, cursor, ...values, q: values.q.trim() })),
    words,
    element("label", { class: "controls" }, scope, "Whole account"),
    element("button", {}, "Search"),
  );
  created.role = "search";
  return created;
}

/**
 * @param {string} id The open channel.
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
export function searchResults(id, parameters) {
  const { page, ...firstPage } = Object.fromEntries(parameters);
  const { q, cursor } = firstPage;
  const account = firstPage.in === "account" ? accountOf(id) : undefined;
  const query = { q, ...(account ? { account } : { channel: id }), limit: PAGE_SIZE, cursor: page };

  const steps = box("controls");
  const status = element("div", { role: "status" });
  const matches = element("div");
  let isIndexing = false;

  /** @param {string | undefined} next */
  function showSteps(next) {
    update(
      steps,
      linkButton("Newest", page && hrefTo("channels", firstPage)),
      linkButton("Older", next && hrefTo("channels", { ...firstPage, page: next })),
      linkButton("Back to history", hrefTo("channels", { id, cursor })),
    );
  }

  async function refresh() {
    const found = await orRefusal(firstItems("search", "messages", query));
    if (found instanceof ApiError) {
      isIndexing = false;
      showSteps(undefined);
      update(status, callout("bad", `The search failed: ${found.message}`));
      update(matches);
      return;
    }

    isIndexing = found.replies.some((reply) => reply.indexing);
    showSteps(found.cursor);
    update(
      status,
      isIndexing && callout("info", STILL_INDEXING),
      found.items.length === 0 && empty(noMatchText(isIndexing || !!found.cursor, !!page)),
    );
    update(matches, ...found.items.map((message) => describeMatch(message, cursor)));
  }

  const title = account ? `Matches in the account ${account}` : `Matches in ${id}`;
  const parts = [searchForm(id, parameters), steps, status, matches];
  return {
    element: panel(title, "newest first; times are UTC", ...parts),
    refresh,
    get refreshEveryMs() {
      return isIndexing ? REFRESH_WHILE_INDEXING_MS : REFRESH_MS;
    },
  };
}

/** @param {string} channel */
function accountOf(channel) {
  const slash = channel.indexOf("/");
  return slash > 0 ? channel.slice(0, slash) : "default";
}

/**
 * @param {boolean} mayFindMore
 * @param {boolean} isLaterPage
 */
function noMatchText(mayFindMore, isLaterPage) {
  if (mayFindMore) {
    return "None so far, and there is more to look through.";
  }
  return isLaterPage ? "No older message matches." : "No message matches.";
}

/**
 * @param {Message} message
 * @param {string | undefined} cursor That of the list of channels.
 */
function describeMatch(message, cursor) {
  const { channel_id: id } = message;
  const at = (/** @type {Record<string, string>} */ anchor) =>
    hrefTo("channels", { id, cursor, ...anchor });

  const described = describeMessage(
    message,
    at,
    nameLink("channels", id, { cursor }),
    element("a", { href: at({ around: message.id }) }, "Show in history"),
  );
  described.dataset.key = `${message.id} ${id}`;
  return described;
}
