"use strict";

// Levee's TypeScript library, as its README shows it.
module.exports = class LeveeClient {
  constructor([port], { concurrency }) {
    this.url = `http://127.0.0.1:${port}`;
    this.concurrency = concurrency;
  }

  async start() {
    this.library = await import("levee-client");
    this.client = new this.library.Client({ url: this.url });
  }

  enqueue(jobs) {
    return this.client.enqueueMany(jobs.map(({ payload }) => ({ function: "work", payload })));
  }

  async work(count, handle) {
    let left = count;
    await new Promise((resolve, reject) => {
      const work = async (job) => {
        handle(job.payload);
        if (--left === 0) {
          resolve();
        }
      };

      const options = { concurrency: this.concurrency, onError: reject };
      new this.library.Worker(this.client, { work }, options).run().catch(reject);
    });

    while ((await this.client.getAccount("default")).counts.leased > 0) {
      // The last completions are still under way.
    }
  }
};
