// The lists of accounts: all of them, and those that have dead jobs.

import { redriveAllButton } from "./actions.js";
import { firstItems, get } from "./api.js";
import { box, update } from "./dom.js";
import { accountName, hotAccounts, timeWindow } from "./hot-tables.js";
import { hrefTo, linkButton, numberColumn, pager, panel, table } from "./widgets.js";

/** @import { View } from "./main.js" */
/** @import { Column } from "./widgets.js" */

const PAGE_SIZE = 50;
const HOT_ROWS = 15;

/** @type {Column<Account>[]} */
const ACCOUNT_COLUMNS = [
  { title: "Account", cell: (account) => accountName(account.id, account) },
  numberColumn("Backlog", (account) => account.counts.ready, "Jobs that are ready to run"),
  numberColumn("Scheduled", (account) => account.counts.scheduled),
  numberColumn("Running", (account) => account.counts.leased),
  numberColumn("Dead", (account) => account.counts.dead),
  { title: "Weight", kind: "number", cell: (account) => String(account.weight) },
  { title: "Shard", kind: "number", cell: shardOf },
];

/** @type {Column<Account>[]} */
const DEAD_COLUMNS = [
  { title: "Account", cell: (account) => accountName(account.id, account) },
  numberColumn("Dead", (account) => account.counts.dead),
  {
    title: "",
    kind: "number",
    cell: (account) => [
      linkButton("Inspect", hrefTo("account", { id: account.id, state: "dead" })),
      " ",
      redriveAllButton(account),
    ],
  },
];

/** @param {Account} account */
export function shardOf({ shard, moving_to }) {
  return moving_to === undefined ? shard : `${shard} → ${moving_to}`;
}

/**
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
export function accounts(parameters) {
  const body = box("stack");

  async function refresh() {
    const [activity, page] = await Promise.all([
      get("activity", { limit: HOT_ROWS }),
      firstItems("accounts", "accounts", { limit: PAGE_SIZE, cursor: parameters.get("cursor") }),
    ]);

    const all = table(ACCOUNT_COLUMNS, page.items, "An account appears with its first job.");
    update(
      body,
      panel("Hottest accounts", timeWindow(activity), hotAccounts(activity.accounts, "full")),
      panel("All accounts", "", all, pager("accounts", parameters, page.cursor)),
    );
  }
  return { element: body, refresh, refreshEveryMs: 2000 };
}

/**
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
export function deadJobs(parameters) {
  const body = box("stack");

  async function refresh() {
    const query = { has: "dead", limit: 10 * PAGE_SIZE, cursor: parameters.get("cursor") };
    const { items, cursor } = await firstItems("accounts", "accounts", query);

    const ifEmpty = cursor ? "None so far, and there are more accounts." : "No job is dead.";
    update(
      body,
      panel(
        "Dead jobs",
        "a job that has used up its attempts stays until it is redriven or removed",
        table(DEAD_COLUMNS, items, ifEmpty),
        pager("dead", parameters, cursor),
      ),
    );
  }
  return { element: body, refresh, refreshEveryMs: 10_000 };
}
