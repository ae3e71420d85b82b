// The first view: whether any channel or account is flooding, and which.

import { get } from "./api.js";
import { box, element, update } from "./dom.js";
import * as format from "./format.js";
import { hotAccounts, hotChannels, timeWindow } from "./hot-tables.js";
import { TimePlot } from "./plots.js";
import { callout, figure, nameLink, panel } from "./widgets.js";

/** @import { View } from "./main.js" */
/** @import { Series } from "./plots.js" */

const HOT_ROWS = 8;
const SAMPLES = 300;

// The thresholds above which traffic counts as a flood.
const FLOOD_SHARE = 0.5;
const FLOOD_REQUESTS_A_SECOND = 500;
const FLOOD_BACKLOG = 1000;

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
  const plotPanels = box(
    "columns",
    panel("Messages", "per second; times are UTC", messageRates.element),
    panel("Jobs", "per second", jobRates.element),
    panel("Message latency", "inside the server", messageLatency.element),
    panel("Job latency", "a wait runs from due to leased", jobLatency.element),
  );

  async function refresh() {
    /** @type {Activity} */
    const activity = await get("activity", { limit: HOT_ROWS, samples: SAMPLES });

    update(summary, ...floodCallouts(activity), figures(activity.total));
    update(
      hottest,
      panel("Hottest channels", timeWindow(activity), hotChannels(activity.channels)),
      panel("Hottest accounts", timeWindow(activity), hotAccounts(activity.accounts, "brief")),
    );
    plots.forEach((plot) => plot.show(activity.samples));
  }

  return {
    element: box("stack", summary, hottest, plotPanels),
    refresh,
    refreshEveryMs: 1000,
    close: () => plots.forEach((plot) => plot.close()),
  };
}

/** @param {Activity} activity */
function floodCallouts({ channels, accounts }) {
  if (channels.length === 0 && accounts.length === 0) {
    const command = element("code", {}, "levee demo");
    return [
      callout("info", "This node is idle. ", command, " gives it traffic, and then floods it."),
    ];
  }

  const floods = [
    ...channels.filter(isChannelFlood).map(describeChannelFlood),
    ...accounts.filter(isAccountFlood).map((hot) => describeAccountFlood(hot, accounts)),
  ];
  return floods.length > 0 ? floods : [callout("good", "No channel or account is flooding.")];
}

/** @param {HotChannel} hot */
function requestsOf(hot) {
  return hot.reads + hot.other_reads + hot.writes + hot.errors;
}

/** @param {HotChannel} hot */
function isChannelFlood(hot) {
  return hot.share >= FLOOD_SHARE && requestsOf(hot) >= FLOOD_REQUESTS_A_SECOND;
}

/** @param {HotAccount} hot */
function isAccountFlood(hot) {
  const hasBacklog = (hot.account?.counts.ready ?? 0) >= FLOOD_BACKLOG;
  return hasBacklog && (hot.worker_share >= FLOOD_SHARE || hot.enqueued >= FLOOD_REQUESTS_A_SECOND);
}

/** @param {HotChannel} hot */
function describeChannelFlood(hot) {
  return callout(
    "warn",
    "The channel ",
    nameLink("channels", hot.id),
    ` takes ${format.number(requestsOf(hot))} requests a second, ${format.percent(hot.share)} of all. `,
    hot.reads > 0 &&
      `Of its ${format.number(hot.reads)} page reads, ${format.number(hot.store_reads)} reach the store.`,
  );
}

/**
 * @param {HotAccount} hot
 * @param {HotAccount[]} all
 */
function describeAccountFlood(hot, all) {
  const waits = all.flatMap((other) => (other === hot ? [] : (other.mean_wait_ms ?? [])));

  return callout(
    "warn",
    "The account ",
    nameLink("account", hot.id),
    ` has ${format.number(hot.account?.counts.ready)} jobs waiting, adds ${format.number(hot.enqueued)} a second, `,
    `and gets ${format.percent(hot.worker_share)} of the worker time. `,
    waits.length > 0 &&
      `The others below wait ${format.duration(Math.max(...waits))} or less on average.`,
  );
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
