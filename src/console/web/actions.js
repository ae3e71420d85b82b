// Runs every action that changes something. One runs at a time, from the press until the view shows
// its effect, and a note says that it is pending, and then how it ended.

import { hasCode } from "./api.js";
import { element, find } from "./dom.js";
import { refresh } from "./refresh.js";
import { form } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { Tone } from "./widgets.js" */

/** @typedef {Promise<string | undefined>} Outcome What to tell the user, unless they declined. */

const SUCCESS_SHOWN_MS = 8000;

const outcome = find("#outcome", HTMLElement);
const outcomeText = find("#outcome span", HTMLElement);
const dismissButton = find("#outcome button", HTMLButtonElement);

let isPending = false;
let outcomeTimer = 0;

/**
 * @param {string} label
 * @param {() => Outcome} act
 */
export function actionButton(label, act) {
  const button = pendingAwareButton(label, "button");
  button.onclick = (event) => {
    // By the second click of a double click, another row's button may be under the pointer.
    if (event.detail <= 1) {
      run(label, act);
    }
  };
  return button;
}

/**
 * @param {string} label
 * @param {(values: Record<string, string>) => Outcome} act Gets the fields by their names.
 * @param {Child[]} fields
 */
export function actionForm(label, act, ...fields) {
  const submit = (/** @type {Record<string, string>} */ values) => run(label, () => act(values));
  return form(submit, ...fields, pendingAwareButton(label, "submit"));
}

/**
 * A button that is `disabled` would lose the focus.
 * @param {string} label
 * @param {"button" | "submit"} type
 */
function pendingAwareButton(label, type) {
  return element("button", { type, class: "action", "aria-disabled": String(isPending) }, label);
}

/**
 * @param {string} label
 * @param {() => Outcome} act
 */
async function run(label, act) {
  if (isPending) {
    return;
  }

  setPending(true);
  showOutcome("info", `${label}: waiting for the server…`);
  try {
    showOutcome("good", await act());
  } catch (error) {
    showFailure(label, /** @type {Error} */ (error));
  }

  await refresh();
  setPending(false);
}

/** @param {boolean} pending */
function setPending(pending) {
  isPending = pending;
  for (const button of document.querySelectorAll("button.action")) {
    button.ariaDisabled = String(pending);
  }
}

/**
 * @param {string} label
 * @param {Error} error
 */
function showFailure(label, error) {
  if (hasCode(error, "unknown")) {
    const advice = "Check before you try again.";
    showOutcome("warn", `${label} may or may not have happened: ${error.message}. ${advice}`);
  } else {
    showOutcome("bad", `${label} failed: ${error.message}.`);
  }
}

/**
 * Only a success goes away by itself.
 * @param {Tone} tone
 * @param {string | undefined} text
 */
function showOutcome(tone, text) {
  outcome.className = `callout ${tone}`;
  outcomeText.textContent = text ?? "";
  outcome.hidden = !text;
  dismissButton.hidden = tone === "info";

  clearTimeout(outcomeTimer);
  if (tone === "good") {
    outcomeTimer = setTimeout(() => (outcome.hidden = true), SUCCESS_SHOWN_MS);
  }
}

dismissButton.onclick = () => (outcome.hidden = true);

// A held Enter key would press a button, or submit a form, again and again.
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") {
    event.preventDefault();
  }
});
