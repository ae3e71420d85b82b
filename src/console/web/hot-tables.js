// The hottest channels and accounts, over the whole ring.

import { get } from "./api.js";
import * as format from "./format.js";
import { badge, bar, callout, nameLink, numberColumn, table } from "./widgets.js";

/** @import { Column } from "./widgets.js" */

/** @type {Column<HotChannel>[]} */
const CHANNEL_COLUMNS = [
  { title: "Channel", cell: (hot) => nameLink("channels", hot.id) },
  { title: "Share of requests", cell: (hot) => bar(hot.share) },
  numberColumn(
    "Reads/s",
    (hot) => hot.reads + hot.other_reads,
    "Pages, single messages, changes and exports",
  ),
  numberColumn("To store/s", (hot) => hot.store_reads, "Pages that had to be read from the engine"),
  numberColumn("Writes/s", (hot) => hot.writes),
  numberColumn("Errors/s", (hot) => hot.errors),
];

/** @type {Column<HotAccount>[]} */
const ACCOUNT_COLUMNS = [
  { title: "Account", cell: (hot) => accountName(hot.id, hot.account) },
  { title: "Worker time", cell: (hot) => bar(hot.worker_share, "good") },
  {
    title: "By weight",
    hint: "Its share if every busy account wanted all that it could get",
    cell: (hot) => bar(hot.weight_share, "plain"),
  },
  numberColumn("In/s", (hot) => hot.enqueued),
  numberColumn("Backlog", (hot) => hot.account?.counts.ready, "Jobs that are ready to run"),
  {
    title: "Wait",
    hint: "From when a job was due until a worker took it, on average",
    kind: "number",
    cell: (hot) => format.duration(hot.mean_wait_ms),
  },
];

/** @type {Column<HotAccount>[]} */
const MORE_ACCOUNT_COLUMNS = [
  { title: "Longest wait", kind: "number", cell: (hot) => format.duration(hot.max_wait_ms) },
  numberColumn("Workers", (hot) => hot.workers, "Leases held, on average"),
  numberColumn("Done/s", (hot) => hot.completed),
  numberColumn("Failed/s", (hot) => hot.failed),
];

/**
 * @param {number} limit
 * @returns {Promise<Activity>}
 */
export function readActivity(limit, samples = 0) {
  return get("activity", { ring: "true", limit, samples });
}

/** @param {Activity} activity */
export function timeWindow({ node_id, nodes, window_seconds }) {
  const answered = nodes.filter((node) => !node.problem).length;
  const source = nodes.length > 1 ? `${answered} of ${nodes.length} nodes` : `node ${node_id}`;
  return `${source}, last ${Math.round(window_seconds)} s`;
}

/** @param {Activity} activity */
export function missingNodes({ nodes }) {
  return nodes
    .filter((node) => node.problem)
    .map(({ node_id, problem }) =>
      callout("warn", `The traffic of node ${node_id} is missing: ${problem}.`),
    );
}

/** @param {HotChannel[]} channels */
export function hotChannels(channels) {
  return table(CHANNEL_COLUMNS, channels, "No channel is being read or written.");
}

/**
 * @param {HotAccount[]} accounts
 * @param {"brief" | "full"} detail
 */
export function hotAccounts(accounts, detail) {
  const columns = [...ACCOUNT_COLUMNS, ...(detail === "full" ? MORE_ACCOUNT_COLUMNS : [])];
  return table(columns, accounts, "No job is being enqueued or run.");
}

/**
 * @param {string} id
 * @param {Account | undefined} account
 */
export function accountName(id, account) {
  return [nameLink("account", id), account?.paused && badge("warn", "paused")];
}
