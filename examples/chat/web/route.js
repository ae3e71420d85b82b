// The address says what is open: #demo/general, #demo/general/pins or #demo/general/THREAD_ID.
// A thread may be followed by the message to bring into view: #demo/general/THREAD_ID/MESSAGE_ID.

/** @import { Message } from "levee-client" */

export function currentRoute() {
  const [account, name, panel, message] = (location.hash.slice(1) || "demo/general").split("/");
  const thread = panel === "pins" ? undefined : panel;
  return { channel: `${account}/${name}`, panel, thread, message };
}

/**
 * @param {string} channel
 * @param {string} [panel]
 */
export function linkTo(channel, panel) {
  return panel ? `#${channel}/${panel}` : `#${channel}`;
}

/**
 * A thread can show a message of any age, without the pages that came after it.
 * @param {Message} message
 */
export function linkToMessage({ channel_id, id, reply_to }) {
  return `${linkTo(channel_id, reply_to ?? id)}/${id}`;
}

/** @param {string} channel */
export function titleOf(channel) {
  const name = channel.slice(channel.indexOf("/") + 1);
  return name.startsWith("@") ? "Inbox" : `#${name}`;
}
