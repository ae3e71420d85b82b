// The cluster view: the ring, a migration, the shards, and the accounts that are being moved.

import { ApiError, get, orRefusal } from "./api.js";
import { box, element, update } from "./dom.js";
import * as format from "./format.js";
import {
  badge,
  bar,
  callout,
  definitionList,
  empty,
  nameLink,
  numberColumn,
  panel,
  table,
} from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { View } from "./refresh.js" */
/** @import { Column } from "./widgets.js" */

const STEPS = [
  "dual_write",
  "copy",
  "copied",
  "verify",
  "verified",
  "switching",
  "cutover",
  "finished",
];

/** The phases in which a migration waits for the operator, with the command that comes next. */
const NEXT_COMMANDS = new Map([
  ["copied", "verify"],
  ["verified", "cutover"],
  ["cutover", "finish"],
]);

/** @type {Column<Member>[]} */
const MEMBER_COLUMNS = [
  { title: "Node", cell: (member) => String(member.node_id) },
  { title: "Address", cell: (member) => member.address },
  { title: "State", cell: (member) => (member.up ? badge("good", "up") : badge("bad", "down")) },
  { title: "Job queue", cell: (member) => (member.holds_queue ? "held here" : "") },
  { title: "", kind: "prose", cell: (member) => (member.answering ? "this node" : member.problem) },
];

/** @type {Column<Shard>[]} */
const SHARD_COLUMNS = [
  {
    title: "Shard",
    cell: (shard) => [`${shard.id} `, shard.draining && drainBadge(shard)],
  },
  { title: "Tier", cell: (shard) => shard.tier },
  { title: "Pool", cell: (shard) => shard.pool },
  numberColumn("Accounts", (shard) => shard.accounts),
  numberColumn("Load/s", (shard) => shard.load, "Jobs enqueued or leased, in the last interval"),
];

/** @type {Column<Shard>} */
const SERVER_COLUMN = { title: "Scheduled by", cell: (shard) => shard.server };

/** @type {Column<Move>[]} */
const MOVE_COLUMNS = [
  { title: "Account", cell: (move) => nameLink("account", move.account) },
  { title: "From shard", cell: (move) => move.from },
  { title: "To shard", cell: (move) => move.to },
];

/** @returns {View} */
export function cluster() {
  const body = box("columns");

  async function refresh() {
    const [ring, migration, shards, moves] = await Promise.all(
      [showRing, showMigration, showShards, showMoves].map(orWarning),
    );
    update(
      body,
      panel("Ring", "as this node sees it", ...ring),
      panel("Migration", "of messages to another store", ...migration),
      panel("Shards", "of the job queue", ...shards),
      panel("Moves", "of accounts between shards", ...moves),
    );
  }
  return { element: body, refresh, refreshEveryMs: 3000 };
}

/** @param {() => Promise<Child[]>} show */
async function orWarning(show) {
  const shown = await orRefusal(show());
  return shown instanceof ApiError ? [callout("warn", `Not shown: ${shown.message}.`)] : shown;
}

/** @param {Shard} shard */
function drainBadge({ accounts }) {
  return accounts > 0 ? badge("warn", "draining") : badge("plain", "drained");
}

async function showRing() {
  return [table(MEMBER_COLUMNS, (await get("ring")).members, "")];
}

async function showShards() {
  const { shards } = await get("shards");

  // Only a shard in a shared database has a server.
  const hasServers = shards.some((/** @type {Shard} */ shard) => shard.server);
  const columns = hasServers ? [...SHARD_COLUMNS, SERVER_COLUMN] : SHARD_COLUMNS;
  return [table(columns, shards, "The first job makes one.")];
}

async function showMoves() {
  return [table(MOVE_COLUMNS, (await get("shards")).moves, "No account is moving.")];
}

async function showMigration() {
  /** @type {Migration} */
  const { phase, from, to, serving, work, problem, ...counts } = await get("migration");
  if (phase === "none") {
    return [definitionList({ Serving: serving }), empty("No migration is under way.")];
  }

  const steps = (STEPS.includes(phase) ? STEPS : [phase]).map((step, index) => {
    const tone = index < STEPS.indexOf(phase) ? "good" : "plain";
    return badge(step === phase ? "current" : tone, step.replace("_", " "));
  });

  // The status keeps the figures of the last copy or comparison after it has ended.
  const isWorking = phase === "copy" || phase === "verify";
  const next = NEXT_COMMANDS.get(phase);
  return [
    box("controls", ...steps),
    next && callout("info", "It waits for ", element("code", {}, `levee migrate ${next}`), "."),
    isWorking && work && bar(work.progress),
    definitionList({
      Progress: isWorking && work && describeWork(work),
      From: from,
      To: to,
      Serving: serving,
      "Missed writes": format.number(counts.missed_writes),
      Mismatches: `${format.number(counts.mismatches)} open, ${format.number(counts.repaired)} repaired`,
    }),
    problem && callout("warn", problem),
    ...(work?.stuck_ranges ?? []).map(({ range, error, mend }) =>
      callout(
        "bad",
        `${range} is stuck: ${error}. Once that is dealt with: `,
        element("code", {}, mend),
      ),
    ),
  ];
}

/** @param {MigrationWork} work */
function describeWork({ records, records_per_second, seconds_left, backing_off, halted }) {
  if (halted) {
    return `${format.counted(records, "record")}, and halted at the stuck ranges`;
  }

  const parts = [
    format.counted(records, "record"),
    `${format.number(records_per_second)}/s`,
    seconds_left && `${format.duration(seconds_left * 1000)} left`,
    backing_off && "backing off for live traffic",
  ];
  return parts.filter(Boolean).join(", ");
}
