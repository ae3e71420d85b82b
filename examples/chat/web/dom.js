// The few helpers that stand in for a framework.

/**
 * A child that is a string becomes a text node, and is never parsed.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string | false | undefined)[]} children
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== false && child !== undefined));
  return made;
}

/** @param {string} selector */
export function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/** @typedef {{key: unknown, draw: () => HTMLElement}} Row */

/** @type {WeakMap<Element, string>} */
const keys = new WeakMap();

/**
 * Draws only the rows whose key is new, so that the others keep their focus and selection.
 * @param {HTMLElement} list
 * @param {Row[]} rows
 */
export function fill(list, rows) {
  const old = new Map([...list.children].map((node) => [keys.get(node), node]));
  const nodes = rows.map((row) => {
    const key = JSON.stringify(row.key);
    const node = old.get(key) ?? row.draw();
    old.delete(key);
    keys.set(node, key);
    return node;
  });

  for (const node of old.values()) node.remove();
  let next = list.firstElementChild;
  for (const node of nodes) {
    if (node === next) next = node.nextElementSibling;
    else list.insertBefore(node, next);
  }
}

const TOAST_MS = 6000;

/** @param {HTMLElement} node */
export function toast(node) {
  find("#toasts").replaceChildren(node);
  setTimeout(() => node.remove(), TOAST_MS);
}

/** @param {Error} error */
export function showError(error) {
  toast(element("p", { className: "error" }, error.message));
}
