// The lists of accounts: all that match a search, and those that have dead jobs.

import { firstItems } from "./api.js";
import { box, element, update } from "./dom.js";
import { accountName, hotAccounts, missingNodes, readActivity, timeWindow } from "./hot-tables.js";
import { redriveAllButton } from "./queue-actions.js";
import {
  choice,
  emptyPageText,
  form,
  go,
  hrefTo,
  linkButton,
  numberColumn,
  pager,
  panel,
  table,
} from "./widgets.js";

/** @import { Query } from "./api.js" */
/** @import { View } from "./refresh.js" */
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
    kind: "actions",
    cell: (account) => [
      linkButton("Inspect", hrefTo("account", { id: account.id, state: "dead" })),
      redriveAllButton(account.id),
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
  const { search, paused, has, order, cursor } = Object.fromEntries(parameters);
  const selection = { search, paused, has, order };
  const isWholeList = !Object.values(selection).some(Boolean);

  const hottest = box("stack");
  const list = box("stack");

  async function showHottest() {
    const activity = await readActivity(HOT_ROWS);
    const hot = hotAccounts(activity.accounts, "full");
    update(
      hottest,
      ...missingNodes(activity),
      panel("Hottest accounts", timeWindow(activity), hot),
    );
  }

  async function showList() {
    const page = await firstItems("accounts", "accounts", {
      ...selection,
      cursor,
      limit: PAGE_SIZE,
    });
    const ifNone = isWholeList ? "An account appears with its first job." : "No account matches.";
    update(
      list,
      table(ACCOUNT_COLUMNS, page.items, emptyPageText(parameters, page.cursor, ifNone)),
      pager("accounts", parameters, page.cursor),
    );
  }

  const note = order === "backlog" ? "only those with jobs ready, up to the 10,000 largest" : "";
  return {
    element: box("stack", hottest, panel("Accounts", note, finder(selection), list)),
    refresh: async () => void (await Promise.all([showList(), isWholeList && showHottest()])),
    refreshEveryMs: 2000,
  };
}

/** @param {Record<string, string>} selection */
function finder(selection) {
  const { search = "", paused, has, order } = selection;
  const hrefWith = (/** @type {Query} */ changes) =>
    hrefTo("accounts", { ...selection, ...changes });

  /** @type {(label: string, changes: Query, isCurrent: boolean) => HTMLElement} */
  const option = (label, changes, isCurrent) => choice(label, label, hrefWith(changes), isCurrent);

  const input = element("input", {
    type: "search",
    name: "search",
    value: search,
    placeholder: "Part of a name",
    "aria-label": "Search accounts",
  });
  return box(
    "heading",
    form((values) => go(hrefWith(values)), input, element("button", {}, "Search")),
    box(
      "controls",
      option("All", { paused: null, has: null }, !paused && !has),
      option("Paused", { paused: "true", has: null }, Boolean(paused)),
      option("With dead jobs", { paused: null, has: "dead" }, Boolean(has)),
    ),
    box(
      "controls",
      option("By name", { order: null }, order !== "backlog"),
      option("By backlog", { order: "backlog" }, order === "backlog"),
    ),
  );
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

    const ifEmpty = emptyPageText(parameters, cursor, "No job is dead.");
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
  return { element: body, refresh, refreshEveryMs: 3000 };
}
