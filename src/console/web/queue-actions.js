// What an operator can do to accounts, functions and jobs.

import { actionButton } from "./actions.js";
import { accountPath, change, jobPath, queryString, rehearse, segment } from "./api.js";
import * as format from "./format.js";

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

/** @param {string} account */
function redrivePath(account) {
  return `${accountPath(account)}/jobs/redrive`;
}
