// The first view: what is in trouble now or was lately, and the traffic of the whole ring.

import { ApiError, get, orRefusal } from "./api.js";
import { box, update } from "./dom.js";
import * as format from "./format.js";
import { hotAccounts, hotChannels, readActivity, timeWindow } from "./hot-tables.js";
import { incidentLink, notices } from "./notices.js";
import { TimePlot } from "./plots.js";
import { figure, numberColumn, panel, table } from "./widgets.js";

/** @import { Series } from "./plots.js" */
/** @import { View } from "./refresh.js" */
/** @import { Column } from "./widgets.js" */

const HOT_ROWS = 8;
const STUCK_ROWS = 3;
const SAMPLES = 300;
const BACKLOG_PATIENCE_MS = 2000;

/** @type {Column<Incident>[]} */
const INCIDENT_COLUMNS = [
  { title: "Name", cell: incidentLink },
  { title: "Kind", cell: (incident) => (incident.channel === undefined ? "account" : "channel") },
  { title: "Began", cell: (incident) => format.dateAndTime(incident.began_at) },
  {
    title: "Lasted",
    kind: "number",
    cell: (incident) =>
      format.duration(Date.parse(incident.last_seen_at) - Date.parse(incident.began_at)),
  },
  numberColumn("Peak/s", (incident) => incident.peak_rate, "Requests or job events, at one node"),
];

/** @type {Series[]} */
const MESSAGE_RATES = [
  { label: "pages served", colour: "blue", valueOf: (sample) => sample.messages.reads },
  { label: "from the store", colour: "amber", valueOf: (sample) => sample.messages.store_reads },
  { label: "writes", colour: "green", valueOf: (sample) => sample.messages.writes },
  { label: "errors", colour: "red", valueOf: (sample) => sample.messages.errors },
];

/** @type {Series[]} */
const JOB_RATES = [
  { label: "enqueued", colour: "blue", valueOf: (sample) => sample.jobs.enqueued },
  { label: "completed", colour: "green", valueOf: (sample) => sample.jobs.completed },
  { label: "failed", colour: "red", valueOf: (sample) => sample.jobs.failed },
];

/**
 * @param {string} name
 * @param {string} colour
 * @param {(sample: Sample) => Percentiles | undefined} pick
 * @returns {Series[]}
 */
function percentileSeries(name, colour, pick) {
  return [
    { label: `${name} p50`, colour, valueOf: (sample) => pick(sample)?.p50_ms },
    { label: "p99", colour, isDashed: true, valueOf: (sample) => pick(sample)?.p99_ms },
  ];
}

/** @returns {View} */
export function overview() {
  const messageRates = new TimePlot("rate", MESSAGE_RATES);
  const jobRates = new TimePlot("rate", JOB_RATES);
  const messageLatency = new TimePlot("latency", [
    ...percentileSeries("page", "blue", (sample) => sample.read_latency),
    ...percentileSeries("write", "green", (sample) => sample.write_latency),
  ]);
  const jobLatency = new TimePlot("latency", [
    ...percentileSeries("enqueue", "blue", (sample) => sample.enqueue_latency),
    ...percentileSeries("wait", "violet", (sample) => sample.job_wait),
  ]);
  const plots = [messageRates, jobRates, messageLatency, jobLatency];

  const summary = box("stack");
  const hottest = box("columns");
  const incidents = box("stack");
  const plotPanels = box(
    "columns",
    panel("Messages", "per second; times are UTC", messageRates.element),
    panel("Jobs", "per second", jobRates.element),
    panel("Message latency", "inside the server", messageLatency.element),
    panel("Job latency", "a wait runs from due to leased", jobLatency.element),
  );

  async function refresh() {
    const [activity, backlogs] = await Promise.all([
      readActivity(HOT_ROWS, SAMPLES),
      readBacklogs(),
    ]);

    update(summary, box("stack", ...notices(activity, backlogs)), figures(activity.total));
    update(
      incidents,
      activity.incidents.length > 0 &&
        panel("Recent floods", "times are UTC", table(INCIDENT_COLUMNS, activity.incidents, "")),
    );
    update(
      hottest,
      panel("Hottest channels", timeWindow(activity), hotChannels(activity.channels)),
      panel("Hottest accounts", timeWindow(activity), hotAccounts(activity.accounts, "brief")),
    );
    plots.forEach((plot) => plot.show(activity.samples));
  }

  return {
    element: box("stack", summary, hottest, plotPanels, incidents),
    refresh,
    refreshEveryMs: 1000,
    close: () => plots.forEach((plot) => plot.close()),
  };
}

/**
 * The first count of very many accounts takes a while, and the traffic shouldn't wait for it.
 * @returns {Promise<Backlogs | ApiError>}
 */
function readBacklogs() {
  const late = new ApiError("no_answer", "the queue hasn't given its count yet");
  return Promise.race([
    orRefusal(get("backlog", { limit: STUCK_ROWS })),
    new Promise((resolve) => setTimeout(() => resolve(late), BACKLOG_PATIENCE_MS)),
  ]);
}

/** @param {Sample} total */
function figures({ messages, jobs, errors, read_latency, write_latency, job_wait }) {
  const p99 = (/** @type {Percentiles | undefined} */ latency) =>
    `p99 ${format.duration(latency?.p99_ms)}`;
  const hitRate =
    messages.reads > 0 ? Math.max(1 - messages.store_reads / messages.reads, 0) : null;

  return box(
    "figures",
    figure("Page reads/s", format.number(messages.reads), p99(read_latency)),
    figure(
      "Kept off the store",
      format.percent(hitRate),
      `${format.number(messages.store_reads)}/s reach it`,
    ),
    figure("Writes/s", format.number(messages.writes), p99(write_latency)),
    figure(
      "Jobs done/s",
      format.number(jobs.completed),
      `${format.number(jobs.enqueued)}/s come in`,
    ),
    figure("Job wait", format.duration(job_wait?.p50_ms), p99(job_wait)),
    figure("Errors/s", format.number(errors), "of all operations"),
  );
}
