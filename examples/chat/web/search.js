// The search dialog. It asks Levee directly, and the user's token keeps it to their channels.

import { element, fill, find } from "./dom.js";
import { linkToMessage, titleOf } from "./route.js";

/** @import { Message, SearchMessagesResponse } from "levee-client" */
/** @import { Session } from "./session.js" */

const PAGE_SIZE = 20;
const MAX_EMPTY_PAGES = 20;
const REFRESH_WHILE_INDEXING_MS = 1000;
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @type {SearchMessagesResponse} */
const NOTHING = { messages: [], indexing: false };

const dialog = /** @type {HTMLDialogElement} */ (find("#search"));
const box = /** @type {HTMLInputElement} */ (find("#search input"));

/** @param {Session} session */
export function connectSearch(session) {
  const search = new Search(session);

  // A message may have been edited or deleted since the dialog was last open.
  function open() {
    if (!dialog.open) dialog.showModal();
    box.select();
    search.show(box.value.trim());
  }

  find("#open-search").onclick = open;
  addEventListener("keydown", (event) => {
    if (event.key !== "k" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    open();
  });

  find("#search form").onsubmit = (event) => {
    event.preventDefault();
    search.show(box.value.trim());
  };
  find("#close-search").onclick = () => dialog.close();
  dialog.onclose = () => dialog.open || search.stop();
}

/** Shows one page of matches at a time. */
class Search {
  #asking = new AbortController();
  #refreshTimer = 0;

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
  }

  /**
   * @param {string} q
   * @param {string} [cursor]
   */
  show(q, cursor) {
    this.stop();
    this.#draw(q, NOTHING, q && "Searching…");
    if (q) this.#load(q, cursor, this.#asking.signal);
  }

  /** A late reply must not replace a newer one. */
  stop() {
    clearTimeout(this.#refreshTimer);
    this.#asking.abort();
    this.#asking = new AbortController();
  }

  /**
   * @param {string} q
   * @param {string | undefined} cursor
   * @param {AbortSignal} signal
   */
  async #load(q, cursor, signal) {
    const { levee, user } = this.session;
    const query = { q, user, limit: PAGE_SIZE, signal };

    try {
      // A page may be empty while more follows.
      let page = await levee.searchMessages({ ...query, cursor });
      for (let empty = 0; empty < MAX_EMPTY_PAGES && isWorthSkipping(page); empty++) {
        page = await levee.searchMessages({ ...query, cursor: page.cursor });
      }
      signal.throwIfAborted();

      this.#draw(q, page, statusOf(page, cursor), cursor);
      if (page.indexing) {
        const refresh = () => this.#load(q, cursor, signal);
        this.#refreshTimer = setTimeout(refresh, REFRESH_WHILE_INDEXING_MS);
      }
    } catch (error) {
      if (signal.aborted) return;
      this.#draw(q, NOTHING, `The search failed: ${/** @type {Error} */ (error).message}`, cursor);
    }
  }

  /**
   * @param {string} q
   * @param {SearchMessagesResponse} page
   * @param {string} status
   * @param {string} [cursor] Where the page starts, unless it is the first.
   */
  #draw(q, page, status, cursor) {
    // A screen reader would announce the same text again.
    if (find("#search-status").textContent !== status) find("#search-status").textContent = status;

    const rows = page.messages.map((each) => ({ key: each, draw: () => drawMatch(each) }));
    fill(find("#matches"), rows);

    /** @type {(to?: string) => void} */
    const turnPage = (to) => {
      find("#matches").focus();
      this.show(q, to);
    };
    find("#newest-matches").hidden = !cursor;
    find("#newest-matches").onclick = () => turnPage();
    find("#older-matches").hidden = !page.cursor;
    find("#older-matches").onclick = () => turnPage(page.cursor);
  }
}

/** @param {SearchMessagesResponse} page */
function isWorthSkipping({ messages, cursor, indexing }) {
  return messages.length === 0 && cursor !== undefined && !indexing;
}

/**
 * @param {SearchMessagesResponse} page
 * @param {string | undefined} startedAt
 */
function statusOf({ messages, cursor, indexing }, startedAt) {
  if (indexing) return "Older history is still being indexed, so matches may be missing.";
  if (messages.length > 0) return "Newest first.";
  if (cursor) return "None so far, and there is more to look through.";
  return startedAt ? "No older message matches." : "No message matches.";
}

/** @param {Message} message */
function drawMatch(message) {
  const { author_id, channel_id, content, timestamp } = message;
  return element(
    "a",
    { href: linkToMessage(message), onclick: () => dialog.close() },
    element("b", {}, author_id),
    element("small", {}, ` in ${titleOf(channel_id)} · ${WHEN.format(new Date(timestamp))}`),
    element("p", { className: "text", dir: "auto" }, content),
  );
}
