// What an operator can do to accounts, functions and jobs.

import { actionButton, actionForm } from "./actions.js";
import { accountPath, change, jobPath, queryString, rehearse, segment } from "./api.js";
import * as format from "./format.js";
import { numberField } from "./widgets.js";

/** @param {Account} account */
export function pauseButton({ id, paused }) {
  return actionButton(paused ? "Resume" : "Pause", async () => {
    await change("PATCH", accountPath(id), { paused: !paused });
    return paused ? `Resumed ${id}.` : `Paused ${id}. Its jobs are kept, and none is leased.`;
  });
}

/**
 * For the job's function, in its account and environment.
 * @param {Job} job
 * @param {boolean} paused
 */
export function pauseFunctionButton({ account, environment, function: name }, paused) {
  return actionButton(paused ? "Resume function" : "Pause function", async () => {
    const path = `${accountPath(account)}/functions/${segment(name)}`;
    await change("PATCH", path + queryString({ environment }), { paused: !paused });
    return `${paused ? "Resumed" : "Paused"} ${name} for ${account}.`;
  });
}

/** @param {Job} job */
export function redriveButton({ account, id }) {
  return actionButton("Redrive", async () => {
    const { redriven } = await change("POST", redrivePath(account), { ids: [id] });
    return redriven > 0 ? `The job ${id} will run again.` : `The job ${id} was no longer dead.`;
  });
}

/**
 * Jobs that die while the question is open stay dead.
 * @param {string} account
 */
export function redriveAllButton(account) {
  return actionButton("Redrive all", async () => {
    const { matched, died_before } = await rehearse(redrivePath(account), {});
    if (matched === 0) {
      return `No job of ${account} is dead any more.`;
    }
    if (!confirm(`Run ${format.counted(matched, "dead job")} of ${account} again?`)) {
      return undefined;
    }

    const bounds = { limit: matched, died_before };
    const { redriven } = await change("POST", redrivePath(account), bounds);
    const rest =
      redriven < matched ? ` ${format.number(matched - redriven)} had already gone.` : "";
    return `${format.counted(redriven, "job")} of ${account} will run again.${rest}`;
  });
}

/**
 * Removes a dead job, and cancels any other.
 * @param {Job} job
 */
export function removeButton({ account, id, state }) {
  const [label, done] = state === "dead" ? ["Remove", "Removed"] : ["Cancel", "Cancelled"];

  return actionButton(label, async () => {
    if (!confirm(`${label} the job ${id} of ${account}? That can't be undone.`)) {
      return undefined;
    }
    await change("DELETE", jobPath(account, id));
    return `${done} the job ${id}.`;
  });
}

/**
 * Jobs that come while the question is open are spared.
 * @param {string} account
 * @param {string} state
 */
export function cancelAllButton(account, state) {
  const [label, done] = state === "dead" ? ["Remove", "Removed"] : ["Cancel", "Cancelled"];
  const path = `${accountPath(account)}/jobs/cancel`;

  return actionButton(`${label} all`, async () => {
    const { matched, as_of } = await rehearse(path, { state });
    if (matched === 0) {
      return `No job of ${account} is ${state} any more.`;
    }

    const jobs = `${format.counted(matched, `${state} job`)} of ${account}`;
    if (!confirm(`${label} ${jobs}, and the jobs that wait for those? That can't be undone.`)) {
      return undefined;
    }
    const { cancelled } = await change("POST", path, { state, as_of, limit: matched });
    return `${done} ${format.counted(cancelled, "job")} of ${account}.`;
  });
}

/** @param {Account} account */
export function maxBacklogForm({ id, max_backlog }) {
  const set = async (/** @type {Record<string, string>} */ { max_backlog: wanted }) => {
    await change("PATCH", accountPath(id), { max_backlog: wanted ? +wanted : null });
    return wanted
      ? `${id} may have ${format.counted(+wanted, "job")} waiting.`
      : `${id} may have any number of jobs waiting.`;
  };
  const field = numberField("Most jobs waiting", "max_backlog", max_backlog, {
    placeholder: "Any",
  });
  return actionForm("Set limit", set, field);
}

/** @param {Job} job */
export function runNowButton({ account, id }) {
  return actionButton("Run now", async () => {
    await change("PATCH", jobPath(account, id), { delay_ms: 0 });
    return `The job ${id} is due now.`;
  });
}

/** @param {Job} job */
export function priorityForm({ account, id, priority }) {
  const set = async (/** @type {Record<string, string>} */ { priority: wanted }) => {
    await change("PATCH", jobPath(account, id), { priority: +wanted });
    return `The job ${id} has priority ${wanted}.`;
  };
  const field = numberField("Priority", "priority", priority, { max: "9", required: "" });
  return actionForm("Set priority", set, field);
}

/** @param {string} account */
function redrivePath(account) {
  return `${accountPath(account)}/jobs/redrive`;
}
