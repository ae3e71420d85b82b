// The address says what is open: #demo/general, #demo/general/pins or #demo/general/MESSAGE_ID.

export function currentRoute() {
  const [account, name, panel] = (location.hash.slice(1) || "demo/general").split("/");
  const thread = panel === "pins" ? undefined : panel;
  return { channel: `${account}/${name}`, panel, thread };
}

/**
 * @param {string} channel
 * @param {string} [panel]
 */
export function linkTo(channel, panel) {
  return panel ? `#${channel}/${panel}` : `#${channel}`;
}

/** @param {string} channel */
export function titleOf(channel) {
  const name = channel.slice(channel.indexOf("/") + 1);
  return name.startsWith("@") ? "Inbox" : `#${name}`;
}
