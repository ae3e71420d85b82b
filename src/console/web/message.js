// One message, as a history or a search shows it.

import { box, element } from "./dom.js";
import * as format from "./format.js";
import { badge, muted } from "./widgets.js";

/** @import { Child } from "./dom.js" */

/**
 * @param {Message} message
 * @param {(anchor: Record<string, string>) => string} at Gives another page's address.
 * @param {Child[]} extras They end the message's first line.
 */
export function describeMessage(message, at, ...extras) {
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
      ...extras,
    ),
    element("p", { class: "content", dir: "auto" }, message.content),
    metadata && element("code", { class: "json" }, metadata),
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
