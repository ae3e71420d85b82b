// The list of channels, and beside it the history of one channel or one thread, or a search.

import { get, segment } from "./api.js";
import { box, element, update } from "./dom.js";
import * as format from "./format.js";
import { hotChannels, missingNodes, readActivity, timeWindow } from "./hot-tables.js";
import { describeMessage } from "./message.js";
import { searchForm, searchResults } from "./search.js";
import { empty, emptyPageText, form, go, hrefTo, linkButton, pager, panel } from "./widgets.js";

/** @import { View } from "./refresh.js" */

const PAGE_SIZE = 25;
const HOT_ROWS = 25;
const DAY_AND_MINUTE = /^(\d{4}-\d\d-\d\d)T(\d\d:\d\d)/;

/**
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
export function channels(parameters) {
  const id = parameters.get("id");
  const inChannel = parameters.get("q") ? searchResults : history;
  const shown = id ? inChannel(id, parameters) : hottest();
  const list = box("stack");

  const name = element("input", {
    type: "search",
    placeholder: "Channel",
    "aria-label": "Channel",
    required: "",
  });
  const open = () => go(hrefTo("channels", { id: name.value }));
  const finder = form(open, name, element("button", {}, "Open"));

  async function showList() {
    const cursor = parameters.get("cursor");
    /** @type {{channels: {id: string}[], cursor?: string}} */
    const page = await get("channels", { cursor });

    const links = page.channels.map((channel) => {
      const href = hrefTo("channels", { id: channel.id, cursor });
      return element("a", { href, "aria-current": String(channel.id === id) }, channel.id);
    });
    const ifEmpty = emptyPageText(parameters, page.cursor, "None has been written to.");
    update(
      list,
      links.length > 0 ? box("choices", ...links) : empty(ifEmpty),
      pager("channels", parameters, page.cursor),
    );
  }

  return {
    element: box("sidebar", panel("Channels", "", finder, list), shown.element),
    refresh: async () => void (await Promise.all([showList(), shown.refresh()])),
    get refreshEveryMs() {
      return shown.refreshEveryMs;
    },
  };
}

/** @returns {View} */
function hottest() {
  const body = box("stack");

  async function refresh() {
    const activity = await readActivity(HOT_ROWS);
    const hot = panel("Hottest channels", timeWindow(activity), hotChannels(activity.channels));
    update(body, ...missingNodes(activity), hot);
  }
  return { element: body, refresh, refreshEveryMs: 2000 };
}

/**
 * @param {string} id
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
function history(id, parameters) {
  const { before, after, around, thread, cursor } = Object.fromEntries(parameters);
  const isNewest = !(before || after || around);
  const path = `channels/${segment(id)}/messages${thread ? `/${segment(thread)}/replies` : ""}`;

  const inChannel = (/** @type {Record<string, string>} */ anchor) =>
    hrefTo("channels", { id, cursor, ...anchor });
  const at = (/** @type {Record<string, string>} */ anchor) => inChannel({ thread, ...anchor });

  const steps = box("controls");
  const messages = element("div");
  let hasScrolled = false;

  async function refresh() {
    /** @type {MessagePage} */
    const page = await get(path, { limit: PAGE_SIZE, before, after, around });

    update(
      steps,
      linkButton("Newest", !isNewest && at({})),
      linkButton("Newer", page.newer && at({ after: page.newer })),
      linkButton("Older", page.older && at({ before: page.older })),
      Boolean(thread) && linkButton("Whole channel", inChannel({ around: thread })),
    );
    const shown = page.messages.map((message) => describeMessage(message, inChannel));
    if (around) {
      markLanding(shown, page.messages, around);
    }
    update(messages, ...shown, page.messages.length === 0 && empty("There are no messages here."));

    if (!hasScrolled) {
      messages.querySelector(".landing")?.scrollIntoView({ block: "center" });
      hasScrolled = true;
    }
  }

  const controls = box("heading", steps, jumpForm(around, at));
  const title = thread ? `${id}: replies to ${thread}` : id;
  const note = `${isNewest ? "live, " : ""}newest first; times are UTC`;
  return {
    element: panel(title, note, searchForm(id, parameters), controls, messages),
    refresh,
    refreshEveryMs: isNewest ? 2000 : 5000,
  };
}

/**
 * @param {string | undefined} around Where the last jump went.
 * @param {(anchor: Record<string, string>) => string} at
 */
function jumpForm(around, at) {
  const [, day = "", minute = "00:00"] = around?.match(DAY_AND_MINUTE) ?? [];
  const date = element("input", {
    type: "date",
    "aria-label": "Date",
    value: day,
    required: "",
    max: "9999-12-31",
  });
  const time = element("input", { type: "time", "aria-label": "Time in UTC", value: minute });

  const jump = () => go(at({ around: `${date.value}T${time.value || "00:00"}:00Z` }));
  return form(jump, date, time, element("button", {}, "Jump"));
}

/**
 * Highlights the message that was asked for, or puts a line at the time that was.
 * @param {HTMLElement[]} shown The elements of `messages`, newest first.
 * @param {Message[]} messages
 * @param {string} around A message's ID, or a time.
 */
function markLanding(shown, messages, around) {
  if (!DAY_AND_MINUTE.test(around)) {
    shown[messages.findIndex(({ id }) => id === around)]?.classList.add("landing");
    return;
  }

  const later = messages.filter(({ timestamp }) => Date.parse(timestamp) >= Date.parse(around));
  const line = `Jumped to ${format.dateAndTime(around)}: later messages are above this line`;
  shown.splice(later.length, 0, box("landing line", line));
}
