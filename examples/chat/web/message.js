// Draws one message.

import { element } from "./dom.js";
import { linkTo, titleOf } from "./route.js";

/** @import { Message } from "levee-client" */
/** @import { Chat } from "./chat.js" */

const EMOJIS = ["👍", "❤️", "👀", "🎉"];
const HUES = [12, 180, 330, 275, 35, 145, 210];
const MARKUP = /(`[^`\n]+`|https?:\/\/[^\s<>"“”]*[\w/]|[@#]\w+)/;
const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

/** @param {string} user */
export function avatar(user) {
  const node = element("span", { className: "avatar", ariaHidden: "true" });
  const sum = [...user].reduce((total, letter) => total + letter.charCodeAt(0), 0);
  node.style.setProperty("--hue", String(HUES[sum % HUES.length]));
  node.append(user === "bot" ? "🤖" : user.charAt(0).toUpperCase());
  return node;
}

/**
 * A notification's metadata names the thread that it is about.
 * @param {Message} notification
 */
export function targetOf({ channel_id, metadata }) {
  return metadata ? linkTo(String(metadata.channel), String(metadata.thread)) : linkTo(channel_id);
}

/**
 * @param {Chat} chat
 * @param {Message} message
 * @param {{continues: boolean, inThread: boolean, own: string[]}} options
 */
export function drawMessage(chat, message, { continues, inThread, own }) {
  const { author_id, channel_id, id, reply_count, metadata } = message;
  const isInbox = channel_id === chat.session.inbox;
  const replies = reply_count === 1 ? "1 reply" : `${reply_count} replies`;

  const node = element(
    "article",
    { tabIndex: 0 },
    avatar(author_id),
    element(
      "header",
      {},
      element("b", {}, author_id),
      element("time", { dateTime: message.timestamp }, TIME.format(new Date(message.timestamp))),
      message.pinned && element("span", { className: "pinned" }, "📌 Pinned"),
    ),
    element(
      "p",
      { className: "text" },
      ...message.content
        .split(MARKUP)
        .map((part, at) => (at % 2 ? mark(chat, message, part) : part)),
      message.edited_timestamp && element("small", {}, " (edited)"),
    ),
    element(
      "footer",
      {},
      ...(message.reactions ?? []).map(({ emoji, count }) => {
        const onclick = () => chat.toggleReaction(message, emoji);
        const ariaPressed = String(own.includes(emoji));
        return element(
          "button",
          { className: "reaction", ariaPressed, onclick },
          `${emoji} ${count}`,
        );
      }),
      !!reply_count && !inThread && element("a", { href: linkTo(channel_id, id) }, replies),
      isInbox && metadata && element("a", { href: targetOf(message) }, "Open"),
    ),
    !isInbox && drawActions(chat, message, inThread),
  );
  node.dataset.id = id;
  node.classList.toggle("continues", continues);
  node.classList.toggle("mentions-me", message.mentions?.includes(chat.user) ?? false);
  return node;
}

/**
 * @param {Chat} chat
 * @param {Message} message
 * @param {string} part A match of MARKUP.
 */
function mark(chat, message, part) {
  if (part.startsWith("`")) return element("code", {}, part.slice(1, -1));
  if (part.startsWith("http")) {
    return element("a", { href: part, target: "_blank", rel: "noreferrer" }, part);
  }
  if (part.startsWith("@") && message.mentions?.includes(part.slice(1))) {
    return element("mark", {}, part);
  }

  const channel = chat.sidebar.find((each) => titleOf(each.id) === part);
  return channel ? element("a", { href: linkTo(channel.id) }, part) : part;
}

/**
 * @param {Chat} chat
 * @param {Message} message
 * @param {boolean} inThread
 */
function drawActions(chat, message, inThread) {
  const { channel_id, id } = message;
  const isOwn = message.author_id === chat.user;

  /** @type {(label: string, onclick: () => unknown) => HTMLElement} */
  const button = (label, onclick) => element("button", { onclick }, label);

  const reply = () => location.assign(linkTo(channel_id, message.reply_to ?? id));
  const remove = () => confirm("Delete this message?") && chat.levee.deleteMessage(channel_id, id);

  return element(
    "div",
    { className: "actions" },
    ...EMOJIS.map((emoji) => button(emoji, () => chat.toggleReaction(message, emoji))),
    !inThread && button("Reply", reply),
    button(message.pinned ? "Unpin" : "Pin", () => chat.togglePin(message)),
    isOwn && button("Delete", remove),
  );
}
