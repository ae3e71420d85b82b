// What the overview says first: backlogs that aren't draining, floods, and what it can't see.

import { ApiError } from "./api.js";
import { element } from "./dom.js";
import * as format from "./format.js";
import { missingNodes } from "./hot-tables.js";
import { callout, hrefTo, muted, nameLink } from "./widgets.js";

// The thresholds above which traffic counts as a flood.
const FLOOD_SHARE = 0.5;
const FLOOD_REQUESTS_A_SECOND = 500;
const FLOOD_BACKLOG = 1000;

const RECENT_FLOODS_NAMED = 3;
const FRESH_COUNT_MS = 3000;

/**
 * @param {Activity} activity
 * @param {Backlogs | ApiError} backlogs
 */
export function notices(activity, backlogs) {
  const { channels, accounts } = activity;
  const troubles = [
    ...describeBacklogs(backlogs, accounts),
    ...missingNodes(activity),
    ...channels.filter(isChannelFlood).map(describeChannelFlood),
    ...accounts.filter(isAccountFlood).map((hot) => describeAccountFlood(hot, accounts)),
  ];
  const isCalm = troubles.length === 0 && !(backlogs instanceof ApiError);
  return [
    ...troubles,
    isCalm && describeCalm(activity, backlogs),
    describeCountAge(activity, backlogs),
    describeRecentFloods(activity),
  ];
}

/**
 * With many accounts, the server counts the backlogs less often than the console asks.
 * @param {Activity} activity
 * @param {Backlogs | ApiError} backlogs
 */
function describeCountAge({ total }, backlogs) {
  return (
    !(backlogs instanceof ApiError) &&
    Date.parse(total.time) - Date.parse(backlogs.counted_at) > FRESH_COUNT_MS &&
    muted(`The backlogs were counted at ${format.timeOfDay(backlogs.counted_at)} UTC.`)
  );
}

/**
 * Names the spikes that are still on the plots, and that no other notice names.
 * @param {Activity} activity
 */
function describeRecentFloods({ incidents, samples, channels, accounts }) {
  const isNamed = (/** @type {Incident} */ { channel, account }) =>
    channels.some((hot) => hot.id === channel && isChannelFlood(hot)) ||
    accounts.some((hot) => hot.id === account && isAccountFlood(hot));

  // The incidents come newest first, and one channel or account may have several.
  const isLatest = (/** @type {Incident} */ incident) =>
    incident ===
    incidents.find(
      (each) => each.channel === incident.channel && each.account === incident.account,
    );

  const parts = incidents
    .filter((incident) => incident.last_seen_at >= samples[0]?.time && !isNamed(incident))
    .filter(isLatest)
    .slice(0, RECENT_FLOODS_NAMED)
    .flatMap((incident, index) => [
      index > 0 && "; ",
      incidentLink(incident),
      `, last at ${format.timeOfDay(incident.last_seen_at)} UTC`,
    ]);
  return parts.length > 0 && callout("plain", "Flooded lately: ", ...parts, ".");
}

/** @param {Incident} incident */
export function incidentLink({ channel, account = "" }) {
  return channel === undefined ? nameLink("account", account) : nameLink("channels", channel);
}

/**
 * @param {Activity} activity
 * @param {Backlogs} backlogs
 */
function describeCalm({ channels, accounts, incidents, nodes }, { ready, accounts_with_backlog }) {
  if (ready > 0) {
    const where = format.counted(accounts_with_backlog, "account");
    const text = `${format.counted(ready, "job is", "jobs are")} ready, in ${where}`;
    return callout("info", backlogLink(text), ". Nothing is flooding.");
  }
  if (channels.length > 0 || accounts.length > 0 || incidents.length > 0) {
    return callout("good", "No channel or account is flooding, and no job is waiting to run.");
  }

  const idle = `This ${nodes.length > 1 ? "ring" : "node"} is idle. `;
  const command = element("code", {}, "levee demo");
  return callout("info", idle, command, " gives it traffic, and then floods it.");
}

/** @param {string} text */
function backlogLink(text) {
  return element("a", { href: hrefTo("accounts", { order: "backlog" }) }, text);
}

/**
 * @param {Backlogs | ApiError} backlogs
 * @param {HotAccount[]} hotAccounts
 */
function describeBacklogs(backlogs, hotAccounts) {
  if (backlogs instanceof ApiError) {
    const tone = backlogs.code === "permission_denied" ? "plain" : "bad";
    return [callout(tone, `The backlog is unknown: ${backlogs.message}.`)];
  }

  const stuck = backlogs.backlogs.filter((backlog) => backlog.stuck);
  const described = stuck.map((backlog) => {
    const hot = hotAccounts.find(({ id }) => id === backlog.account.id);
    return describeStuckBacklog(backlog, backlogs.trend_seconds, hot);
  });

  const others = backlogs.stuck_accounts - stuck.length;
  if (others > 0) {
    const more = format.counted(others, "more backlog is", "more backlogs are");
    const total = `In all, ${format.number(backlogs.ready)} jobs are ready.`;
    described.push(callout("bad", backlogLink(`${more} not draining`), `. ${total}`));
  }
  return described;
}

/**
 * @param {Backlog} backlog
 * @param {number} trendSeconds
 * @param {HotAccount | undefined} hot
 */
function describeStuckBacklog({ account, change }, trendSeconds, hot) {
  const { ready, leased } = account.counts;
  const growth = `, ${format.number(change)} more than ${format.duration(trendSeconds * 1000)} ago`;

  let cause = "No worker is running any of its jobs.";
  if (account.paused) {
    cause = "It is paused.";
  } else if (leased > 0 || hot?.leased) {
    cause = `Workers are running ${format.number(leased)}, and don't keep up.`;
  }

  return callout(
    account.paused ? "warn" : "bad",
    "The backlog of ",
    nameLink("account", account.id),
    ` is not draining: ${format.counted(ready, "job is", "jobs are")} ready`,
    change > 0 && growth,
    `. ${cause}`,
  );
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
