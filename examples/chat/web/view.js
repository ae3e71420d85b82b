// Draws the sidebar, the open channel and its panel from what Chat knows.

import { element, fill, find } from "./dom.js";
import { drawMessage } from "./message.js";
import { currentRoute, linkTo, titleOf } from "./route.js";

/** @import { Message } from "levee-client" */
/** @import { Chat, Room } from "./chat.js" */
/** @import { Row } from "./dom.js" */

const MAX_UNREAD = 100;
const GROUP_MS = 5 * 60 * 1000;
const DAY = new Intl.DateTimeFormat(undefined, { weekday: "long", month: "long", day: "numeric" });
const NAMES = new Intl.ListFormat("en");

/** @param {Chat} chat */
export function draw(chat) {
  drawSidebar(chat);

  const { channel, panel, thread } = currentRoute();
  if (chat.room?.id !== channel) return;

  drawChannel(chat, chat.room);
  find("#panel").hidden = !panel;
  find("#panel form").hidden = !thread || channel === chat.session.inbox;
  if (thread) drawThread(chat, chat.room, thread);
  else if (panel) drawPins(chat, chat.room);
}

/**
 * Scrolls to a message wherever it is drawn, and leaves the focus on it in the panel.
 * @param {string} id
 */
export function reveal(id) {
  for (const node of document.querySelectorAll("article")) {
    if (node.dataset.id === id) node.focus();
  }
}

/** @param {Chat} chat */
function drawSidebar(chat) {
  const channels = chat.sidebar.toSorted((a, b) => (a.id < b.id ? -1 : 1));
  const rows = channels.map(({ id, unread, mentions }) => {
    const isOpen = id === chat.room?.id;
    const isUrgent = mentions > 0 || id === chat.session.inbox;
    const count = unread < MAX_UNREAD ? String(unread) : `${MAX_UNREAD - 1}+`;
    const draw = () =>
      element(
        "a",
        { href: linkTo(id), ariaCurrent: isOpen ? "page" : null },
        titleOf(id),
        unread > 0 && element("span", { className: isUrgent ? "count urgent" : "count" }, count),
      );
    return { key: [id, unread, isUrgent, isOpen], draw };
  });
  fill(find("#channels"), rows);

  const unread = channels.reduce((sum, each) => sum + each.unread, 0);
  document.title = `${unread ? `(${unread}) ` : ""}${chat.user} · Levee chat`;
  find("#menu").classList.toggle("has-unread", unread > 0);
}

/**
 * @param {Chat} chat
 * @param {Room} room
 */
function drawChannel(chat, room) {
  const isInbox = room.id === chat.session.inbox;
  find("#title").textContent = titleOf(room.id);
  find("#topic").textContent = isInbox ? "Mentions, replies and your digest" : room.topic;
  find("#pins").textContent = `📌 ${room.select((each) => each.pinned).length}`;
  find("#pins").setAttribute("href", linkTo(room.id, "pins"));
  find("#close").setAttribute("href", linkTo(room.id));
  find("#channel textarea").setAttribute("placeholder", `Message ${titleOf(room.id)}`);
  find("#channel form").hidden = find("#pins").hidden = isInbox;
  find("#channel .typing").textContent = whoIsTyping(room, undefined);

  const messages = room.timeline();
  const firstUnread = messages.find(
    (each) => room.unreadAfter !== undefined && BigInt(each.id) > room.unreadAfter,
  );

  const rows = messages.flatMap((message, at) => {
    const previous = messages[at - 1];
    const above = [];
    if (!previous || dayOf(previous) !== dayOf(message)) above.push(rule(dayOf(message)));
    if (previous && message === firstUnread) above.push(rule("New", "new"));
    return [...above, messageRow(chat, room, message, above.length ? undefined : previous)];
  });

  if (room.older) {
    const onclick = () => chat.loadOlder(room);
    const draw = () => element("button", { className: "button", onclick }, "Show older messages");
    rows.unshift({ key: [room.id, room.older], draw });
  }
  fill(find("#timeline"), rows.length ? rows : [rule("Nothing here yet")]);
}

/**
 * @param {Chat} chat
 * @param {Room} room
 * @param {string} id
 */
function drawThread(chat, room, id) {
  const first = room.messages.get(id);
  const replies = room.select((each) => each.reply_to === id);

  find("#panel-title").textContent = "Thread";
  find("#panel .typing").textContent = whoIsTyping(room, id);
  fill(find("#panel-list"), [
    first ? messageRow(chat, room, first, undefined, true) : rule("This message is gone"),
    rule(replies.length === 1 ? "1 reply" : `${replies.length} replies`),
    ...replies.map((reply, at) => messageRow(chat, room, reply, replies[at - 1], true)),
  ]);
}

/**
 * @param {Chat} chat
 * @param {Room} room
 */
function drawPins(chat, room) {
  const rows = room.select((each) => each.pinned).map((pin) => messageRow(chat, room, pin));

  find("#panel-title").textContent = "Pinned";
  find("#panel .typing").textContent = "";
  fill(find("#panel-list"), rows.length ? rows : [rule("Nothing is pinned")]);
}

/**
 * @param {Chat} chat
 * @param {Room} room
 * @param {Message} message
 * @param {Message} [previous] The message just above, which this one may continue.
 * @returns {Row}
 */
function messageRow(chat, room, message, previous, inThread = false) {
  const continues =
    previous?.author_id === message.author_id &&
    Date.parse(message.timestamp) - Date.parse(previous.timestamp) < GROUP_MS &&
    !message.pinned &&
    room.id !== chat.session.inbox;

  const options = { continues, inThread, own: room.ownReactions.get(message.id) ?? [] };
  return { key: [message, options], draw: () => drawMessage(chat, message, options) };
}

/**
 * @param {string} text
 * @returns {Row}
 */
function rule(text, kind = "") {
  return { key: text, draw: () => element("p", { className: `rule ${kind}` }, text) };
}

/** @param {Message} message */
function dayOf(message) {
  return DAY.format(new Date(message.timestamp));
}

/**
 * @param {Room} room
 * @param {string | undefined} thread
 */
function whoIsTyping(room, thread) {
  const users = [...room.typists]
    .filter(([, each]) => each.thread === thread)
    .map(([user]) => user);
  if (users.length === 0) return "";
  return `${NAMES.format(users)} ${users.length === 1 ? "is" : "are"} typing…`;
}
