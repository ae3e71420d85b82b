// One account's schedules.

import { actionButton } from "./actions.js";
import { accountPath, change, get, reread, segment } from "./api.js";
import { box, element, update } from "./dom.js";
import * as format from "./format.js";
import { badge, emptyPageText, jobLink, muted, nameLink, pager, panel, table } from "./widgets.js";

/** @import { View } from "./refresh.js" */
/** @import { Column } from "./widgets.js" */

const PAGE_SIZE = 25;

/** @type {Column<Schedule>[]} */
const SCHEDULE_COLUMNS = [
  {
    title: "Schedule",
    cell: ({ id, paused }) => [
      element("span", { class: "name", title: id }, id),
      paused && badge("warn", "paused"),
    ],
  },
  { title: "Function", kind: "prose", cell: (schedule) => schedule.job.function },
  { title: "When", kind: "prose", cell: describeTimes },
  { title: "Next runs", cell: describeNextRuns },
  {
    title: "Last run",
    cell: ({ account, last_run_at: time, last_job_id: id }) =>
      time && id ? jobLink(account, id, format.dateAndTime(time)) : "never",
  },
  { title: "", kind: "actions", cell: (row) => [pauseScheduleButton(row), deleteButton(row)] },
];

/**
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
export function schedules(parameters) {
  const { account = "default", cursor } = Object.fromEntries(parameters);
  const body = box("stack");

  async function refresh() {
    /** @type {{schedules: Schedule[], cursor?: string}} */
    const page = await get(`${accountPath(account)}/schedules`, { cursor, limit: PAGE_SIZE });

    const ifEmpty = emptyPageText(parameters, page.cursor, "This account has no schedule.");
    update(
      body,
      element("h1", {}, nameLink("account", account)),
      panel(
        "Schedules",
        "the runs' times are UTC",
        table(SCHEDULE_COLUMNS, page.schedules, ifEmpty),
        pager("schedules", parameters, page.cursor),
      ),
    );
  }
  return { element: body, refresh, refreshEveryMs: 3000 };
}

/** @param {Schedule} schedule */
function describeTimes({ cron, every_ms, timezone }) {
  return cron === undefined
    ? `every ${format.duration(every_ms)}`
    : [element("code", {}, cron), muted(` in ${timezone}`)];
}

/** @param {Schedule} schedule */
function describeNextRuns({ paused, next_runs }) {
  return paused
    ? muted("none while it is paused")
    : next_runs.map((time) => element("div", {}, format.dateAndTime(time)));
}

/** @param {Schedule} schedule */
function schedulePath({ account, id }) {
  return `${accountPath(account)}/schedules/${segment(id)}`;
}

/** @param {Schedule} shown */
function pauseScheduleButton(shown) {
  return actionButton(shown.paused ? "Resume" : "Pause", async () => {
    // A schedule is replaced as a whole, and may have been changed or deleted since it was shown.
    const { cron, every_ms, timezone, job, missed, overlap } = await reread(schedulePath(shown));
    const wanted = { cron, every_ms, timezone, job, missed, overlap, paused: !shown.paused };

    await change("PUT", schedulePath(shown), wanted);
    return `${shown.paused ? "Resumed" : "Paused"} the schedule ${shown.id}.`;
  });
}

/** @param {Schedule} schedule */
function deleteButton(schedule) {
  return actionButton("Delete", async () => {
    if (!confirm(`Delete the schedule ${schedule.id} of ${schedule.account}?`)) {
      return undefined;
    }
    await change("DELETE", schedulePath(schedule));
    return `Deleted the schedule ${schedule.id}. The jobs that it has enqueued stay.`;
  });
}
