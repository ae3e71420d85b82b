// Drives Levee or a peer through one scenario, so that all get the same jobs from the same runtime.
// It prints its findings as JSON.
//
//   node main.js SIDE PORT[,PORT...] SCENARIO OPTIONS_AS_JSON
//
// SIDE is levee, levee_client, bullmq, pg_boss or graphile_worker.

"use strict";

const scenarios = require("./scenarios.js");

const DEFAULT_OPTIONS = { accounts: 1, batch: 100, clients: 4 };

async function main([side, ports, scenario, given]) {
  const options = { ...DEFAULT_OPTIONS, ...JSON.parse(given) };
  const Queue = require(`./${side}.js`);
  const queue = new Queue(ports.split(",").map(Number), options);
  await queue.start?.();

  console.log(JSON.stringify(await scenarios[scenario](queue, options)));
  process.exit(0);
}

main(process.argv.slice(2));
