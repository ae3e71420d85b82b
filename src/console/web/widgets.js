// The pieces that the views are created of.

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
 * @property {"number" | "prose"} [kind]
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
    : element("span", { class: "button" }, label);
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
 * @param {() => void} onSubmit
 * @param {Child[]} children
 */
export function form(onSubmit, ...children) {
  const created = element("form", { class: "controls" }, ...children);
  created.onsubmit = (event) => {
    event.preventDefault();
    onSubmit();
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
  return element("section", { class: "panel" }, heading, ...children);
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
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {string} ifEmpty
 */
export function table(columns, rows, ifEmpty) {
  if (rows.length === 0) {
    return empty(ifEmpty);
  }

  const titles = columns.map(({ title, kind = "", hint = "" }) =>
    element("th", { class: kind, title: hint }, title),
  );
  const cellsOf = (/** @type {Row} */ row) =>
    columns.map(({ cell, kind = "" }) => element("td", { class: kind }, ...[cell(row)].flat()));

  const head = element("thead", {}, element("tr", {}, ...titles));
  const body = element("tbody", {}, ...rows.map((row) => element("tr", {}, ...cellsOf(row))));
  return box("scroller", element("table", {}, head, body));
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

/** @param {unknown} value */
export function json(value) {
  return element("code", { class: "json" }, JSON.stringify(value));
}

/** @param {string} text */
export function muted(text) {
  return element("span", { class: "muted" }, text);
}

/** @param {string} text */
export function empty(text) {
  return element("p", { class: "empty" }, text);
}
