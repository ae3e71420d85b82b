// The cluster view: the ring, a migration, the shards, and the accounts that are being moved.

import { ApiError, get } from "./api.js";
import { box, element, update } from "./dom.js";
import * as format from "./format.js";
import { badge, bar, callout, empty, nameLink, numberColumn, panel, table } from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { View } from "./main.js" */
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
    cell: (shard) => [`${shard.id} `, shard.draining && badge("warn", "draining")],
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

/**
 * A token may allow one panel and not another, and one store may be down while another is up.
 * @param {() => Promise<Child[]>} show
 */
async function orWarning(show) {
  try {
    return await show();
  } catch (error) {
    if (error instanceof ApiError && error.code !== "unauthenticated") {
      return [callout("warn", `Not shown: ${error.message}.`)];
    }
    throw error;
  }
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
  return [
    box("controls", ...steps),
    work && bar(work.progress),
    definitionList({
      Progress: work && describeWork(work),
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
function describeWork({ records, records_per_second, seconds_left, backing_off }) {
  const parts = [
    format.counted(records, "record"),
    `${format.number(records_per_second)}/s`,
    seconds_left && `${format.duration(seconds_left * 1000)} left`,
    backing_off && "backing off for live traffic",
  ];
  return parts.filter(Boolean).join(", ");
}

/** @param {Record<string, string | undefined>} values */
function definitionList(values) {
  const known = Object.entries(values).filter(([, value]) => value !== undefined);
  return element(
    "dl",
    {},
    ...known.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
  );
}
