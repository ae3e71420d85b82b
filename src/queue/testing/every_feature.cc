#include "queue/testing/every_feature.h"

namespace levee::queue {

using namespace std::chrono_literals;

NewJob debounced_event(std::string id, std::string payload) {
  NewJob job = job_for("x", "options", "", std::move(id));
  job.payload.bytes = std::move(payload);
  job.debounce = Debounce{.key = "document", .period = 10s};
  return job;
}

Job fill_with_every_feature(QueueHarness& queue, Service& service) {
  queue.set("x", {.max_backlog = 100});
  queue.set_defaults("vendor", {.shared_limits = {.concurrency = 1}});
  must(queue.run(service.put_schedule(
      {"x", "rare"}, {.timing = {.every = std::chrono::days(100)}, .job = job_for("x", "tick")})));

  queue.enqueue({job_for("x", "vendor", "", "done"), job_for("x", "vendor", "", "running")});
  must(queue.report(queue.lease_one(), Complete{.result = kLargePart}));
  Job running = queue.lease_one();
  must(queue.report(running, Extend{1min, kLargePart}));

  NewJob child = job_for("x", "options", "", "child");
  child.after = {"running"};
  NewJob grandchild = job_for("x", "options", "", "grandchild");
  grandchild.after = {"child", "done"};
  NewJob expiring = job_for("x", "options", "", "expiring");
  expiring.delay = 10s;
  expiring.expires_at = ManualClock::kStart + std::chrono::days(30);

  queue.enqueue({child, grandchild, expiring, debounced_event("event", "1"),
                 debounced_event("later event", "2")});
  return running;
}

}  // namespace levee::queue
