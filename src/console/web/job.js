// One job, in full.

import { accountPath, functionPath, get, hasCode, jobPath, segment } from "./api.js";
import { box, element, update } from "./dom.js";
import * as format from "./format.js";
import {
  pauseFunctionButton,
  priorityForm,
  redriveButton,
  removeButton,
  runNowButton,
} from "./queue-actions.js";
import { badge, callout, definitionList, hrefTo, jobLink, nameLink, panel } from "./widgets.js";

/** @import { View } from "./refresh.js" */
/** @import { Tone } from "./widgets.js" */

/** @type {Record<string, Tone>} */
const STATE_TONES = { blocked: "warn", leased: "info", dead: "bad", completed: "good" };

const WAITING_STATES = ["scheduled", "ready", "blocked"];

/**
 * @typedef {object} Pauses What keeps a job from being leased.
 * @property {boolean} ofAccount
 * @property {boolean} ofFunction In this account and environment, or everywhere.
 * @property {boolean} ofFunctionEverywhere
 */

/**
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
export function job(parameters) {
  const { account = "default", id = "" } = Object.fromEntries(parameters);
  const body = box("stack");

  async function refresh() {
    try {
      /** @type {Job} */
      const found = await get(jobPath(account, id));
      update(body, ...describeJob(found, await readPauses(found)));
    } catch (error) {
      if (!hasCode(error, "not_found")) {
        throw error;
      }
      const text = " has no such job. It may have been completed, cancelled or removed.";
      update(body, element("h1", {}, id), callout("info", nameLink("account", account), text));
    }
  }
  return { element: body, refresh, refreshEveryMs: 2000 };
}

/**
 * The stored text of a job's payload. Undefined if it has none.
 * @param {Job} job
 */
export function payloadText({ payload, payload_base64 }) {
  return payload_base64 === undefined ? payload : `base64 ${payload_base64}`;
}

/**
 * @param {Job} job
 * @returns {Promise<Pauses>}
 */
async function readPauses({ account, environment, function: name }) {
  const [ofAccount, ofFunction, everywhere] = await Promise.all([
    get(accountPath(account)),
    get(`${accountPath(account)}/functions/${segment(name)}`, { environment }),

    // A token that is confined to one account may not read this.
    get(functionPath(name)).catch((error) =>
      hasCode(error, "permission_denied") ? {} : Promise.reject(error),
    ),
  ]);
  return {
    ofAccount: Boolean(ofAccount.paused),
    ofFunction: Boolean(ofFunction.paused),
    ofFunctionEverywhere: Boolean(everywhere.paused),
  };
}

/**
 * @param {Job} job
 * @param {Pauses} pauses
 */
function describeJob(job, pauses) {
  const hasEnded = job.state === "completed" || job.state === "cancelled";
  const state = badge(STATE_TONES[job.state] ?? "plain", job.state);
  const actions = box(
    "controls",
    job.state === "dead" && redriveButton(job),
    job.state === "scheduled" && runNowButton(job),
    !hasEnded && removeButton(job),
    !pauses.ofFunctionEverywhere && pauseFunctionButton(job, pauses.ofFunction),
  );

  // The key keeps the focus from passing to another button when the state changes.
  actions.dataset.key = job.state;
  return [
    box("heading", box("controls", element("h1", {}, job.id), state), actions),
    box("stack", ...(hasEnded ? [] : pauseCallouts(job, pauses))),
    panel(
      "Job",
      "times are UTC",
      details(job),
      WAITING_STATES.includes(job.state) && priorityForm(job),
    ),
    dependencies(job),
    textPanel("Result", job.result),
    textPanel("Progress", job.progress),
    textPanel("Last error", job.last_error),
    textPanel("Payload", payloadText(job)),
  ];
}

/**
 * @param {Job} job
 * @param {Pauses} pauses
 */
function pauseCallouts(job, { ofAccount, ofFunction, ofFunctionEverywhere }) {
  const where = ofFunctionEverywhere ? "every account" : "this account";
  return [
    ofAccount && callout("warn", "Its account is paused, so no worker will lease it."),
    ofFunction &&
      callout(
        "warn",
        `The function ${job.function} is paused for ${where}, so no worker will lease it.`,
      ),
  ];
}

/** @param {Job} job */
function details(job) {
  const { account, message, schedule } = job;
  const messageLink =
    message &&
    element(
      "a",
      { href: hrefTo("channels", { id: message.channel_id, around: message.id }) },
      `${message.id ?? "a bulk delete"} in ${message.channel_id}`,
    );

  return definitionList({
    Account: nameLink("account", job.account),
    Function: job.function,
    Environment: job.environment,
    Key: job.key,
    Priority: String(job.priority),
    Attempt: `${job.attempt} of ${job.max_attempts}`,
    Enqueued: format.dateAndTime(job.enqueued_at),
    Due: format.dateAndTime(job.run_at),
    "Lease ends": job.lease_expires_at && format.dateAndTime(job.lease_expires_at),
    Timeout: job.timeout_ms !== undefined && `${format.duration(job.timeout_ms)} for each attempt`,
    "Must start by": job.expires_at && format.dateAndTime(job.expires_at),
    "Debounce key": job.debounce_key,
    "Debounced into": job.debounced_into && jobLink(account, job.debounced_into),
    Schedule: schedule && element("a", { href: hrefTo("schedules", { account }) }, schedule.id),
    Message: messageLink,
  });
}

/** @param {Job} job */
function dependencies({ account, after = [], blocked_by = 0 }) {
  const note = `${format.number(blocked_by)} of ${format.number(after.length)} yet to complete`;
  const links = after.map((id) => jobLink(account, id));
  return after.length > 0 && panel("Waits for", note, box("controls", ...links));
}

/**
 * @param {string} title
 * @param {string | undefined} text
 */
function textPanel(title, text) {
  return text !== undefined && panel(title, "", element("pre", {}, text));
}
