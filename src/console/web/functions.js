// The functions, with their jobs in all accounts or in one, and the limits that all accounts share.

import { actionButton, actionForm } from "./actions.js";
import { ApiError, change, functionPath, get, orRefusal } from "./api.js";
import { box, element, update } from "./dom.js";
import * as format from "./format.js";
import {
  badge,
  definitionList,
  emptyPageText,
  nameLink,
  numberColumn,
  numberField,
  pager,
  panel,
  table,
} from "./widgets.js";

/** @import { View } from "./refresh.js" */
/** @import { Column } from "./widgets.js" */

/** @typedef {QueueFunction & {shared: SharedSettings | ApiError}} FunctionRow */

const PAGE_SIZE = 25;

/** @type {Column<FunctionRow>[]} */
const FUNCTION_COLUMNS = [
  {
    title: "Function",
    cell: ({ id, paused }) => [nameLink("function", id), paused && badge("warn", "paused")],
  },
  numberColumn("Ready", (row) => row.counts.ready),
  {
    title: "Oldest ready",
    kind: "number",
    cell: (row) => format.duration(row.counts.ready > 0 ? row.oldest_ready_ms : undefined),
  },
  numberColumn("Scheduled", (row) => row.counts.scheduled),
  numberColumn("Blocked", (row) => row.counts.blocked ?? 0),
  numberColumn("Running", (row) => row.counts.leased),
  numberColumn("Dead", (row) => row.counts.dead),
  {
    title: "Limits over all accounts",
    kind: "prose",
    cell: ({ shared }) => (shared instanceof ApiError ? "not shown" : describeLimits(shared)),
  },
];

/** @type {Column<FunctionRow>} */
const PAUSE_COLUMN = {
  title: "",
  kind: "actions",
  cell: ({ id, shared }) => !(shared instanceof ApiError) && pauseEverywhereButton(id, shared),
};

/**
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
export function functions(parameters) {
  const { account, cursor } = Object.fromEntries(parameters);
  const columns = account ? FUNCTION_COLUMNS : [...FUNCTION_COLUMNS, PAUSE_COLUMN];
  const body = box("stack");

  async function refresh() {
    /** @type {{functions: QueueFunction[], cursor?: string}} */
    const page = await get("functions", { account, cursor, limit: PAGE_SIZE });
    const rows = await Promise.all(page.functions.map(withSharedSettings));

    const ifEmpty = emptyPageText(parameters, page.cursor, "No function has jobs or settings.");
    update(
      body,
      account && element("h1", {}, nameLink("account", account)),
      panel(
        "Functions",
        account ? "with this account's jobs" : "with the jobs of all accounts",
        table(columns, rows, ifEmpty),
        pager("functions", parameters, page.cursor),
      ),
    );
  }
  return { element: body, refresh, refreshEveryMs: 3000 };
}

/**
 * One function's pause and limits, for all accounts.
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
export function functionLimits(parameters) {
  const { id = "" } = Object.fromEntries(parameters);
  const body = box("stack");

  async function refresh() {
    /** @type {SharedSettings} */
    const shared = await get(functionPath(id));

    const title = box("controls", element("h1", {}, id), shared.paused && badge("warn", "paused"));
    update(
      body,
      box("heading", title, pauseEverywhereButton(id, shared)),
      panel(
        "Limits",
        "the accounts of a tier share them; an empty field removes one",
        definitionList({ "In force": describeLimits(shared) }),
        concurrencyForm(id, shared),
        rateLimitForm(id, shared),
      ),
    );
  }
  return { element: body, refresh, refreshEveryMs: 3000 };
}

/** @param {QueueFunction} listed */
async function withSharedSettings(listed) {
  // A browser can't ask for these two names, and they mustn't fail the whole list.
  const shared = [".", ".."].includes(listed.id)
    ? new ApiError("invalid_argument", "the name can't be in a path")
    : await orRefusal(get(functionPath(listed.id)));
  return { ...listed, shared };
}

/** @param {SharedSettings} shared */
function describeLimits({ concurrency, rate_limit: rate }) {
  const limits = [
    concurrency !== undefined && `${format.number(concurrency)} at once`,
    rate && `${format.number(rate.limit)} in ${format.duration(rate.period_ms)}`,
  ];
  return limits.filter(Boolean).join(", ") || "none";
}

/**
 * @param {string} id
 * @param {SharedSettings} shared
 */
function pauseEverywhereButton(id, { paused }) {
  return actionButton(paused ? "Resume" : "Pause", async () => {
    if (!paused && !confirm(`Pause ${id} for every account?`)) {
      return undefined;
    }
    await change("PATCH", functionPath(id), { paused: !paused });
    return `${paused ? "Resumed" : "Paused"} ${id} for every account.`;
  });
}

/**
 * @param {string} id
 * @param {SharedSettings} shared
 */
function concurrencyForm(id, shared) {
  const set = async (/** @type {Record<string, string>} */ { concurrency }) => {
    await change("PATCH", functionPath(id), { concurrency: concurrency ? +concurrency : null });
    return `${concurrency ? "Set" : "Removed"} the concurrency of ${id}.`;
  };
  return actionForm(
    "Set concurrency",
    set,
    numberField("Jobs at once", "concurrency", shared.concurrency),
  );
}

/**
 * @param {string} id
 * @param {SharedSettings} shared
 */
function rateLimitForm(id, { rate_limit: rate }) {
  const set = async (/** @type {Record<string, string>} */ { limit, period_ms, burst }) => {
    const wanted = { limit: +limit, period_ms: +period_ms, burst: burst ? +burst : undefined };
    await change("PATCH", functionPath(id), { rate_limit: limit ? wanted : null });
    return `${limit ? "Set" : "Removed"} the rate limit of ${id}.`;
  };

  // A burst that equals the limit is the default, and should follow a new limit.
  return actionForm(
    "Set rate limit",
    set,
    numberField("Starts", "limit", rate?.limit),
    numberField("in ms", "period_ms", rate?.period_ms ?? 1000),
    numberField("Burst", "burst", rate?.burst === rate?.limit ? undefined : rate?.burst),
  );
}
