// The pieces that the views are made of.

import { queryString } from "./api.js";
import { box, element } from "./dom.js";
import * as format from "./format.js";

/** @import { Query } from "./api.js" */
/** @import { Child } from "./dom.js" */

/** @typedef {"good" | "info" | "warn" | "bad" | "plain" | "current"} Tone */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child | Child[]} cell
 * @property {"number" | "prose" | "actions"} [kind]
 * @property {string} [hint]
 */

/**
 * The address of a view.
 * @param {string} view
 * @param {Query} query
 */
export function hrefTo(view, query = {}) {
  return `#${view}${queryString(query)}`;
}

/**
 * Opens a view. If it is the one that is open, it starts afresh.
 * @param {string} address
 */
export function go(address) {
  const before = location.href;
  location.hash = address;
  if (location.href === before) {
    window.dispatchEvent(new HashChangeEvent("hashchange"));
  }
}

/**
 * A channel's or an account's name, which leads to its own page.
 * @param {"channels" | "account"} view
 * @param {string} id
 * @param {Query} query
 */
export function nameLink(view, id, query = {}) {
  return element("a", { class: "name", title: id, href: hrefTo(view, { id, ...query }) }, id);
}

/**
 * @param {string} label
 * @param {string | false | undefined} address Without one the button is greyed out.
 */
export function linkButton(label, address) {
  return address
    ? element("a", { class: "button", href: address }, label)
    : element("span", { class: "button", "aria-disabled": "true" }, label);
}

/**
 * One of several alternatives.
 * @param {string} key Stays the same when the label changes.
 * @param {string} label
 * @param {string} href
 * @param {boolean} isCurrent
 */
export function choice(key, label, href, isCurrent) {
  const attributes = { class: "button", href, "data-key": key, "aria-current": String(isCurrent) };
  return element("a", attributes, label);
}

/**
 * What to say of a page without items. Only an empty list has no other page.
 * @param {URLSearchParams} parameters The view's parameters.
 * @param {string | undefined} next
 * @param {string} ifListIsEmpty
 */
export function emptyPageText(parameters, next, ifListIsEmpty) {
  if (next) {
    return "None so far, and there is more to look through.";
  }
  return parameters.has("cursor") ? "Nothing is left on this page." : ifListIsEmpty;
}

/**
 * Paging buttons for a list that has cursors. Nothing if one page holds the whole list.
 * @param {string} view
 * @param {URLSearchParams} parameters The view's parameters.
 * @param {string | undefined} next
 */
export function pager(view, parameters, next) {
  const { cursor, ...rest } = Object.fromEntries(parameters);
  return (
    Boolean(cursor || next) &&
    box(
      "controls",
      linkButton("First", cursor && hrefTo(view, rest)),
      linkButton("Next", next && hrefTo(view, { ...rest, cursor: next })),
    )
  );
}

/**
 * @param {(values: Record<string, string>) => void} onSubmit Gets the fields by their names.
 * @param {Child[]} children
 */
export function form(onSubmit, ...children) {
  const created = element("form", { class: "controls" }, ...children);
  created.onsubmit = (event) => {
    event.preventDefault();
    const fields = new FormData(/** @type {HTMLFormElement} */ (event.currentTarget));
    onSubmit(/** @type {Record<string, string>} */ (Object.fromEntries(fields)));
  };
  return created;
}

/**
 * @param {string} title
 * @param {string} note
 * @param {Child[]} children
 */
export function panel(title, note, ...children) {
  const heading = box("heading", element("h2", {}, title), muted(note));
  return element("section", { class: "panel", "data-key": title }, heading, ...children);
}

/**
 * @param {string} label
 * @param {string} value
 * @param {string} detail
 */
export function figure(label, value, detail = "") {
  return box("panel figure", muted(label), element("strong", {}, value), muted(detail));
}

/**
 * Where there is no room for the columns, the style sheet shows each row as a card.
 * @template {object} Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows Those that have an `id` keep their elements through a refresh.
 * @param {string} ifEmpty
 */
export function table(columns, rows, ifEmpty) {
  if (rows.length === 0) {
    return empty(ifEmpty);
  }

  const titles = columns.map(({ title, kind = "", hint = "" }) =>
    element("th", { class: kind, title: hint }, title),
  );
  const head = element("thead", {}, element("tr", {}, ...titles));
  const body = element("tbody", {}, ...rows.map((row) => tableRow(columns, row)));
  return box("scroller", element("table", {}, head, body));
}

/**
 * @template {object} Row
 * @param {Column<Row>[]} columns
 * @param {Row} row
 */
function tableRow(columns, row) {
  const cells = columns.map(({ title, cell, kind = "" }) =>
    element("td", { class: kind, "data-title": title }, ...[cell(row)].flat()),
  );
  return element("tr", "id" in row ? { "data-key": String(row.id) } : {}, ...cells);
}

/** @param {Record<string, Child>} values Those that are absent are left out. */
export function definitionList(values) {
  const known = Object.entries(values).filter(([, value]) => value);
  return element(
    "dl",
    {},
    ...known.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
  );
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | undefined} valueOf
 * @param {string} [hint]
 * @returns {Column<Row>}
 */
export function numberColumn(title, valueOf, hint) {
  return { title, hint, kind: "number", cell: (row) => format.number(valueOf(row)) };
}

/**
 * @param {number} fraction
 * @param {Tone} tone
 */
export function bar(fraction, tone = "info") {
  const meter = element("progress", { class: tone, value: String(fraction) });
  return box("bar", element("span", {}, format.percent(fraction)), meter);
}

/**
 * @param {Tone} tone
 * @param {string} text
 */
export function badge(tone, text) {
  return element("span", { class: `badge ${tone}` }, text);
}

/**
 * @param {Tone} tone
 * @param {Child[]} children
 */
export function callout(tone, ...children) {
  return element("p", { class: `callout ${tone}` }, ...children);
}

/**
 * The beginning of a text that may be long.
 * @param {string | undefined} text
 */
export function excerpt(text) {
  const maxLength = 120;
  const shown = text && text.length > maxLength ? `${text.slice(0, maxLength)}…` : text;
  return Boolean(shown) && element("code", { class: "excerpt" }, shown);
}

/** @param {string} text */
export function muted(text) {
  return element("span", { class: "muted" }, text);
}

/** @param {string} text */
export function empty(text) {
  return element("p", { class: "empty" }, text);
}
