// The bearer token, and the prompt for it.

import { find } from "./dom.js";

const STORAGE_KEY = "levee-token";

const prompt = find("#token-prompt", HTMLDialogElement);
const input = find("#token", HTMLInputElement);
const refusal = find("#token-refusal", HTMLElement);
const changeButton = find("#change-token", HTMLButtonElement);

export function storedToken() {
  return sessionStorage.getItem(STORAGE_KEY);
}

/** @param {() => void} onNewToken */
export function setUpTokenPrompt(onNewToken) {
  changeButton.hidden = !storedToken();
  changeButton.onclick = () => askForToken("");

  prompt.onsubmit = () => {
    sessionStorage.setItem(STORAGE_KEY, input.value.trim());
    input.value = "";
    onNewToken();
  };
}

/** @param {string} retryReason What was wrong with the last one, if anything. */
export function askForToken(retryReason) {
  refusal.textContent = retryReason;
  refusal.hidden = !retryReason;
  changeButton.hidden = false;
  if (!prompt.open) {
    prompt.showModal();
  }
}
