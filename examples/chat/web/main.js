// Signs the user in, and connects the page's controls to Chat.

import { Chat } from "./chat.js";
import { element, find, showError, toast } from "./dom.js";
import { avatar, targetOf } from "./message.js";
import { currentRoute } from "./route.js";
import { connectSearch } from "./search.js";
import { signIn } from "./session.js";
import { draw, reveal } from "./view.js";

/** @import { Message } from "levee-client" */

addEventListener("unhandledrejection", (event) => showError(event.reason));

// Each window has its own session storage, so each can be another user.
const remembered = sessionStorage.getItem("user");
if (remembered) start(remembered);
else askForHandle();

function askForHandle() {
  for (const user of ["ann", "bob", "cat"]) {
    const properties = { type: /** @type {const} */ ("button"), onclick: () => start(user) };
    find("#people").append(element("button", properties, avatar(user), user));
  }

  find("#sign-in").hidden = false;
  find("#sign-in").onsubmit = (event) => {
    event.preventDefault();
    start(/** @type {HTMLInputElement} */ (find("#handle")).value.trim().toLowerCase());
  };
}

/** @param {string} user */
async function start(user) {
  const chat = new Chat(await signIn(user), { change, resync: navigate, notification });
  sessionStorage.setItem("user", user);

  function change() {
    if (!document.hidden) chat.markRead();
    draw(chat);
  }

  async function navigate() {
    const { channel, thread, message } = currentRoute();
    await chat.open(channel, thread);
    if (message) {
      reveal(message);
    } else if (matchMedia("(hover: hover)").matches) {
      find(thread ? "#panel textarea" : "#channel textarea").focus();
    }
  }

  /** @param {Message} message */
  function notification(message) {
    if (chat.room?.id === message.channel_id) return;
    toast(element("a", { href: targetOf(message) }, message.content));
  }

  addEventListener("hashchange", navigate);
  document.addEventListener("visibilitychange", change);
  connectComposer(chat, "#channel", () => undefined);
  connectComposer(chat, "#panel", () => currentRoute().thread);
  connectSearch(chat.session);
  showApp(user);

  // A browser may keep a page that was left, and its stream would use up one of few connections.
  const leaving = new AbortController();
  addEventListener("pagehide", () => leaving.abort());
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  await chat.run(leaving.signal).catch((error) => {
    const text = `This page no longer updates, so reload it. ${error.message}`;
    find("#toasts").replaceChildren(element("p", { className: "error" }, text));
  });
}

/** @param {string} user */
function showApp(user) {
  find("#me").replaceChildren(avatar(user), user);
  find("#sign-in").hidden = true;
  find("#app").hidden = false;

  // On a narrow screen the sidebar is a drawer, which any other click closes.
  find("#app").onclick = ({ target }) => {
    find("#app").classList.toggle("shows-sidebar", target === find("#menu"));
  };
  find("#sign-out").onclick = () => {
    sessionStorage.clear();
    location.assign("/");
  };
}

/**
 * @param {Chat} chat
 * @param {string} pane
 * @param {() => string | undefined} thread
 */
function connectComposer(chat, pane, thread) {
  const form = /** @type {HTMLFormElement} */ (find(`${pane} form`));
  const box = /** @type {HTMLTextAreaElement} */ (find(`${pane} textarea`));

  /** @type {{text: string, nonce: string} | undefined} */
  let failed;

  box.oninput = () => box.value && chat.signalTyping(thread()).catch(() => {});
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };

  form.onsubmit = async (event) => {
    event.preventDefault();
    const content = box.value.trim();
    if (!content || !chat.room) return;

    // A send that failed may have been stored. With the same nonce, it isn't stored twice.
    const draft = { channel: chat.room.id, content, reply_to: thread() };
    const text = JSON.stringify(draft);
    const nonce = failed?.text === text ? failed.nonce : crypto.randomUUID();

    failed = undefined;
    box.value = "";
    find(`${pane} .scroller`).scrollTop = 0;
    try {
      await chat.send({ ...draft, nonce });
    } catch (error) {
      failed = { text, nonce };
      box.value = [content, box.value].join("\n").trim();
      throw error;
    }
  };
}
