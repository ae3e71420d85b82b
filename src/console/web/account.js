// One account: its backlog, its share of the workers, and its jobs.

import { shardOf } from "./accounts.js";
import { pauseButton, redriveAllButton, redriveButton } from "./actions.js";
import { firstItems, get, segment } from "./api.js";
import { box, element, update } from "./dom.js";
import * as format from "./format.js";
import { badge, figure, hrefTo, json, muted, pager, panel, table } from "./widgets.js";

/** @import { View } from "./main.js" */
/** @import { Column } from "./widgets.js" */

const PAGE_SIZE = 25;
const STATES = /** @type {const} */ (["ready", "scheduled", "leased", "dead"]);

/** @type {Column<Job>[]} */
const JOB_COLUMNS = [
  { title: "Job", cell: (job) => element("code", { class: "name", title: job.id }, job.id) },
  { title: "Function", kind: "prose", cell: describeQueue },
  { title: "Attempt", kind: "number", cell: (job) => `${job.attempt} of ${job.max_attempts}` },
  { title: "Enqueued (UTC)", cell: (job) => format.dateAndTime(job.enqueued_at) },
  { title: "Payload", kind: "prose", cell: describePayload },
  { title: "Last error", kind: "prose", cell: (job) => box("content", job.last_error) },
];

/**
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
export function account(parameters) {
  const { id = "default", state = "ready", cursor } = Object.fromEntries(parameters);
  const body = box("stack");

  /** @type {Column<Job>} */
  const redrive = { title: "", cell: (job) => redriveButton(id, job) };
  const columns = state === "dead" ? [redrive, ...JOB_COLUMNS] : JOB_COLUMNS;

  async function refresh() {
    const path = `accounts/${segment(id)}`;
    /** @type {[Account, Activity, {items: Job[], cursor?: string}]} */
    const [found, activity, jobs] = await Promise.all([
      get(path),
      get("activity", { limit: 100 }),
      firstItems(`${path}/jobs`, "jobs", { state, cursor, limit: PAGE_SIZE }),
    ]);

    const title = box("controls", element("h1", {}, id), found.paused && badge("warn", "paused"));
    const canRedrive = state === "dead" && found.counts.dead > 0;
    update(
      body,
      box("heading", title, pauseButton(found)),
      figures(
        found,
        activity.accounts.find((hot) => hot.id === id),
      ),
      panel(
        "Jobs",
        "",
        box("heading", stateTabs(found, state), canRedrive && redriveAllButton(found)),
        table(columns, jobs.items, `No job is ${state}.`),
        pager("account", parameters, jobs.cursor),
      ),
    );
  }

  // Dead jobs aren't refreshed on a timer, so that their rows and buttons don't move during use.
  return { element: body, refresh, refreshEveryMs: state === "dead" ? undefined : 2000 };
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
    const href = hrefTo("account", { id, state });
    const attributes = { class: "button", href, "aria-current": String(state === current) };
    return element("a", attributes, `${format.number(counts[state])} ${state}`);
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

/** @param {Job} job */
function describePayload({ payload, payload_base64 }) {
  if (payload_base64 !== undefined) {
    return element("code", { class: "json" }, `base64 ${payload_base64}`);
  }
  return payload !== undefined && json(payload);
}
