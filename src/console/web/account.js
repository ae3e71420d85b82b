// One account: its backlog, its share of the workers, and its jobs.

import { shardOf } from "./accounts.js";
import { accountPath, ApiError, firstItems, get, orRefusal } from "./api.js";
import { box, element, update } from "./dom.js";
import * as format from "./format.js";
import { readActivity } from "./hot-tables.js";
import { payloadText } from "./job.js";
import {
  cancelAllButton,
  maxBacklogForm,
  pauseButton,
  redriveAllButton,
  redriveButton,
  removeButton,
} from "./queue-actions.js";
import {
  badge,
  callout,
  choice,
  emptyPageText,
  excerpt,
  figure,
  hrefTo,
  jobLink,
  linkButton,
  muted,
  pager,
  panel,
  table,
} from "./widgets.js";

/** @import { View } from "./refresh.js" */
/** @import { Column } from "./widgets.js" */

const PAGE_SIZE = 25;
const HOT_ROWS = 100;
const STATES = /** @type {const} */ (["ready", "scheduled", "blocked", "leased", "dead"]);

/** @type {Column<Job>[]} */
const JOB_COLUMNS = [
  { title: "Job", cell: (job) => jobLink(job.account, job.id) },
  { title: "Function", kind: "prose", cell: describeQueue },
  { title: "Attempt", kind: "number", cell: (job) => `${job.attempt} of ${job.max_attempts}` },
  { title: "Due (UTC)", cell: (job) => format.dateAndTime(job.run_at) },
  { title: "Payload", kind: "prose", cell: (job) => excerpt(payloadText(job)) },
  { title: "Last error", kind: "prose", cell: (job) => excerpt(job.last_error) },
  {
    title: "",
    kind: "actions",
    cell: (job) => [job.state === "dead" && redriveButton(job), removeButton(job)],
  },
];

/**
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
export function account(parameters) {
  const { id = "default", state = "ready", cursor } = Object.fromEntries(parameters);
  const body = box("stack");

  async function refresh() {
    /** @type {Account} */
    const found = await get(accountPath(id));
    if (found.unknown) {
      update(body, element("h1", {}, id), noSuchAccount(id));
      return;
    }

    const [activity, jobs] = await Promise.all([
      orRefusal(readActivity(HOT_ROWS)),
      firstItems(`${accountPath(id)}/jobs`, "jobs", { state, cursor, limit: PAGE_SIZE }, 1),
    ]);
    const hotAccounts = activity instanceof ApiError ? [] : activity.accounts;

    const title = box("controls", element("h1", {}, id), found.paused && badge("warn", "paused"));
    update(
      body,
      box("heading", title, accountControls(found)),
      box("stack", isFull(found) && callout("bad", "Its backlog is full, so its enqueues fail.")),
      figures(
        found,
        hotAccounts.find((hot) => hot.id === id),
      ),
      panel(
        "Jobs",
        "",
        box("heading", stateTabs(found, state), bulkActions(found, state)),
        table(
          JOB_COLUMNS,
          jobs.items,
          emptyPageText(parameters, jobs.cursor, `No job is ${state}.`),
        ),
        pager("account", parameters, jobs.cursor),
      ),
      panel("Backlog limit", "of scheduled, ready and blocked jobs", maxBacklogForm(found)),
    );
  }
  return { element: body, refresh, refreshEveryMs: 2000 };
}

/** @param {Account} found */
function isFull({ max_backlog = Infinity, counts: { scheduled, ready, blocked = 0 } }) {
  return scheduled + ready + blocked >= max_backlog;
}

/** @param {Account} found */
function accountControls(found) {
  return box(
    "controls",
    linkButton("Its functions", hrefTo("functions", { account: found.id })),
    linkButton("Schedules", hrefTo("schedules", { account: found.id })),
    pauseButton(found),
  );
}

/**
 * @param {Account} found
 * @param {string} state
 */
function bulkActions({ id, counts }, state) {
  const count = new Map(Object.entries(counts)).get(state) ?? 0;
  return (
    count > 0 &&
    box("controls", state === "dead" && redriveAllButton(id), cancelAllButton(id, state))
  );
}

/** @param {string} id */
function noSuchAccount(id) {
  const search = element("a", { href: hrefTo("accounts") }, "Search the accounts");
  const text = `There is no account ${id}: it has never had a job or a setting. `;
  return callout("warn", text, search, ".");
}

/**
 * @param {Account} found
 * @param {HotAccount | undefined} hot Absent unless it is among the hottest.
 */
function figures(found, hot) {
  const limit = found.concurrency === undefined ? "no limit" : `at most ${found.concurrency}`;

  return box(
    "figures",
    figure(
      "Backlog",
      format.number(found.counts.ready),
      `${format.number(hot?.enqueued)}/s come in`,
    ),
    figure(
      "Wait",
      format.duration(hot?.mean_wait_ms),
      `longest ${format.duration(hot?.max_wait_ms)}`,
    ),
    figure("Running", format.number(found.counts.leased), limit),
    figure(
      "Worker time",
      format.percent(hot?.worker_share),
      `${format.percent(hot?.weight_share)} by weight (${found.weight})`,
    ),
    figure("Shard", shardOf(found), `in tier ${found.tier}`),
  );
}

/**
 * @param {Account} found
 * @param {string} current
 */
function stateTabs({ id, counts }, current) {
  const tabs = STATES.map((state) => {
    const label = `${format.number(counts[state] ?? 0)} ${state}`;
    return choice(state, label, hrefTo("account", { id, state }), state === current);
  });
  return box("controls", ...tabs);
}

/** @param {Job} job */
function describeQueue({ function: name, environment, key }) {
  return [
    name,
    environment !== "default" && muted(` in ${environment}`),
    key && muted(` key ${key}`),
  ];
}
