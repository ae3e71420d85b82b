// The buttons that change something, and the note that shows the outcome.

import { call, segment } from "./api.js";
import { element, find } from "./dom.js";
import * as format from "./format.js";

/** Sent to the document after each action, so that the view is refreshed. */
export const ACTION_DONE = "levee-action-done";

const OUTCOME_SHOWN_MS = 8000;

const outcome = find("#outcome", HTMLElement);
let outcomeTimer = 0;

/**
 * @param {string} label
 * @param {() => Promise<string | undefined>} act Returns what to tell the user, if anything.
 */
export function actionButton(label, act) {
  const button = element("button", { type: "button" }, label);
  button.onclick = async (event) => {
    // By the second click of a double click, a refresh may have given the button another row, or
    // the opposite action.
    if (event.detail > 1) {
      return;
    }

    try {
      showOutcome("good", await act());
    } catch (error) {
      showOutcome("bad", `${label} failed: ${/** @type {Error} */ (error).message}`);
    }
    document.dispatchEvent(new Event(ACTION_DONE));
  };
  return button;
}

/** @param {Account} account */
export function pauseButton({ id, paused }) {
  return actionButton(paused ? "Resume" : "Pause", async () => {
    await call("PATCH", `accounts/${segment(id)}`, { paused: !paused });
    return paused ? `Resumed ${id}.` : `Paused ${id}. Its jobs are kept, and none is leased.`;
  });
}

/**
 * @param {string} account
 * @param {Job} job
 */
export function redriveButton(account, job) {
  return actionButton("Redrive", () => redrive(account, { ids: [job.id] }));
}

/** @param {Account} account */
export function redriveAllButton({ id, counts }) {
  return actionButton("Redrive all", async () => {
    const isConfirmed = confirm(`Run ${format.counted(counts.dead, "dead job")} of ${id} again?`);
    return isConfirmed ? redrive(id, {}) : undefined;
  });
}

/**
 * @param {string} account
 * @param {{ids?: string[]}} selection
 */
async function redrive(account, selection) {
  const { redriven } = await call("POST", `accounts/${segment(account)}/jobs/redrive`, selection);
  return `${format.counted(redriven, "job")} of ${account} will run again.`;
}

/**
 * @param {"good" | "bad"} tone
 * @param {string | undefined} text
 */
function showOutcome(tone, text) {
  outcome.className = `callout ${tone}`;
  outcome.textContent = text ?? "";
  outcome.hidden = !text;

  clearTimeout(outcomeTimer);
  outcomeTimer = setTimeout(() => (outcome.hidden = true), OUTCOME_SHOWN_MS);
}
