"use strict";

const { Queue, Worker } = require("bullmq");

// BullMQ has no tenants, so the account is only the job's name.
module.exports = class BullMq {
  constructor([port], { batch, clients, concurrency = batch * clients, keeps_jobs: keepsJobs }) {
    this.concurrency = concurrency;
    this.connection = { host: "127.0.0.1", port };
    this.queue = new Queue("work", {
      connection: this.connection,
      defaultJobOptions: keepsJobs ? {} : { removeOnComplete: true },
    });
  }

  enqueue(jobs) {
    return this.queue.addBulk(jobs.map((job) => ({ name: job.account, data: job.payload })));
  }

  async work(count, handle) {
    const worker = new Worker("work", async (job) => handle(job.data), {
      connection: this.connection,
      concurrency: this.concurrency,
    });

    let left = count;
    await new Promise((resolve, reject) => {
      worker.on("completed", () => --left === 0 && resolve());
      worker.on("error", reject);
    });
  }
};
