// The list of channels, and the history of one channel or one thread.

import { get, segment } from "./api.js";
import { box, element, update } from "./dom.js";
import * as format from "./format.js";
import { hotChannels, timeWindow } from "./hot-tables.js";
import { badge, empty, form, hrefTo, json, linkButton, muted, pager, panel } from "./widgets.js";

/** @import { View } from "./main.js" */

const PAGE_SIZE = 25;
const HOT_ROWS = 25;

/**
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
export function channels(parameters) {
  const id = parameters.get("id");
  const shown = id ? history(id, parameters) : hottest();
  const list = box("stack");

  const name = element("input", {
    type: "search",
    placeholder: "Channel",
    "aria-label": "Channel",
    required: "",
  });
  const open = () => (location.hash = hrefTo("channels", { id: name.value }));
  const finder = form(open, name, element("button", {}, "Open"));

  async function showList() {
    const cursor = parameters.get("cursor");
    /** @type {{channels: {id: string}[], cursor?: string}} */
    const page = await get("channels", { cursor });

    const links = page.channels.map((channel) => {
      const href = hrefTo("channels", { id: channel.id, cursor });
      return element("a", { href, "aria-current": String(channel.id === id) }, channel.id);
    });
    update(
      list,
      links.length > 0 ? box("choices", ...links) : empty("None has been written to."),
      pager("channels", parameters, page.cursor),
    );
  }

  return {
    element: box("sidebar", panel("Channels", "", finder, list), shown.element),
    refresh: async () => void (await Promise.all([showList(), shown.refresh()])),
    refreshEveryMs: shown.refreshEveryMs,
  };
}

/** @returns {View} */
function hottest() {
  const body = box("stack");

  async function refresh() {
    /** @type {Activity} */
    const activity = await get("activity", { limit: HOT_ROWS });
    update(body, panel("Hottest channels", timeWindow(activity), hotChannels(activity.channels)));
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

  const date = element("input", {
    type: "date",
    "aria-label": "Date",
    required: "",
    max: "9999-12-31",
  });
  const time = element("input", { type: "time", "aria-label": "Time in UTC", value: "00:00" });
  const jump = () => (location.hash = at({ around: `${date.value}T${time.value || "00:00"}:00Z` }));

  const steps = box("controls");
  const messages = element("div");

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
    update(messages, ...shown, shown.length === 0 && empty("There are no messages here."));
  }

  const controls = box("heading", steps, form(jump, date, time, element("button", {}, "Jump")));
  const note = `${isNewest ? "live, " : ""}newest first; times are UTC`;
  return {
    element: panel(thread ? `${id}: replies to ${thread}` : id, note, controls, messages),
    refresh,
    refreshEveryMs: isNewest ? 2000 : undefined,
  };
}

/**
 * @param {Message} message
 * @param {(anchor: Record<string, string>) => string} at Gives another page's address.
 */
function describeMessage(message, at) {
  const { author_id, timestamp, edited_timestamp, reply_to, metadata } = message;
  const details = [format.dateAndTime(timestamp), message.id, edited_timestamp && "edited"];

  return box(
    "message",
    box(
      "controls",
      element("strong", { class: "name", title: author_id }, author_id),
      muted(details.filter(Boolean).join(" · ")),
      message.pinned && badge("info", "pinned"),
      reply_to &&
        element("a", { class: "muted", href: at({ around: reply_to }) }, `replies to ${reply_to}`),
    ),
    element("p", { class: "content", dir: "auto" }, message.content),
    metadata && json(metadata),
    describeActivity(message, at),
  );
}

/**
 * A message's reactions, replies and mentions. Nothing if it has none.
 * @param {Message} message
 * @param {(anchor: Record<string, string>) => string} at
 */
function describeActivity({ id, reactions = [], reply_count = 0, mentions = [] }, at) {
  const replies = format.counted(reply_count, "reply", "replies");
  const parts = [
    ...reactions.map(({ emoji, count }) => badge("plain", `${emoji} ${format.number(count)}`)),
    reply_count > 0 && element("a", { href: at({ thread: id }) }, replies),
    ...mentions.map((user) => badge("info", `@${user}`)),
  ];
  return parts.some(Boolean) && box("controls", ...parts);
}
