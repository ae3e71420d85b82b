// The bearer token: the prompt for it, and signing out.

import { find } from "./dom.js";

const STORAGE_KEY = "levee-token";

const prompt = find("#token-prompt", HTMLDialogElement);
const input = find("#token", HTMLInputElement);
const refusal = find("#token-refusal", HTMLElement);
const signedIn = find("#signed-in", HTMLElement);
const signedOut = find("#signed-out", HTMLElement);
const signInButton = find("#sign-in", HTMLButtonElement);

export function storedToken() {
  return sessionStorage.getItem(STORAGE_KEY);
}

/**
 * @param {() => void} onNewToken
 * @param {() => void} onSignOut
 */
export function setUpTokenControls(onNewToken, onSignOut) {
  signedIn.hidden = !storedToken();
  signInButton.onclick = () => openPrompt("");
  find("#change-token", HTMLButtonElement).onclick = () => openPrompt("");

  find("#sign-out", HTMLButtonElement).onclick = () => {
    forgetToken();
    onSignOut();
    signInButton.focus();
  };

  prompt.onclose = () => (input.value = "");
  prompt.onsubmit = () => {
    sessionStorage.setItem(STORAGE_KEY, input.value.trim());
    input.value = "";
    signedIn.hidden = false;
    signedOut.hidden = true;
    onNewToken();
  };
}

/** @param {string} reason Why the server refused a request. */
export function askForToken(reason) {
  const hadToken = Boolean(storedToken());
  forgetToken();
  openPrompt(hadToken ? `The server refused that token: ${reason}.` : "");
}

function forgetToken() {
  sessionStorage.removeItem(STORAGE_KEY);
  signedIn.hidden = true;
  signedOut.hidden = false;
}

/** @param {string} problem What was wrong with the last token, if anything. */
function openPrompt(problem) {
  refusal.textContent = problem;
  refusal.hidden = !problem;
  if (!prompt.open) {
    prompt.showModal();
  }
}
