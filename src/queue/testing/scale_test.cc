#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

constexpr std::size_t kFloodJobs = 1'000'000;
constexpr std::size_t kBlockedJobs = 500'000;

// Enqueues a job into a flood that is being worked on, and counts the leases until it is out.
int leases_until(QueueHarness& queue, const NewJob& quiet) {
  queue.complete(queue.lease(50));
  queue.lease(5);

  const std::string id = queue.enqueue({quiet}).at(0);
  int leases = 1;
  while (queue.lease_one().id != id && leases < 100) {
    ++leases;
  }
  return leases;
}

TEST_P(QueueAtScale, AQuietJobPassesAFloodOnOneKey) {
  flood(kFloodJobs, [](std::size_t /*index*/) { return job_for("loud", "f", "busy"); });
  EXPECT_LE(leases_until(*this, job_for("quiet")), 3);
  EXPECT_LE(leases_until(*this, job_for("loud", "f", "quiet")), 3);

  restart();
  EXPECT_LE(leases_until(*this, job_for("another")), 3);
}

TEST_P(QueueAtScale, AQuietJobPassesAFloodOverAThousandFunctions) {
  flood(kFloodJobs,
        [](std::size_t index) { return job_for("loud", std::to_string(index / 1000)); });
  EXPECT_LE(leases_until(*this, job_for("quiet")), 3);
  EXPECT_LE(leases_until(*this, job_for("loud", "quiet")), 3);
}

TEST_P(QueueAtScale, AQuietJobPassesAFloodOverAHundredThousandKeys) {
  flood(kFloodJobs,
        [](std::size_t index) { return job_for("loud", "f", std::to_string(index / 10)); });
  EXPECT_LE(leases_until(*this, job_for("quiet")), 3);
  EXPECT_LE(leases_until(*this, job_for("loud", "f", "quiet")), 3);
}

// The bytes that leasing this job reads and writes.
std::size_t cost_of_leasing(QueueHarness& queue, const NewJob& job) {
  const std::string id = queue.enqueue({job}).at(0);

  std::vector<Job> leased;
  const std::size_t cost = queue.cost_of([&] { leased = queue.lease(2, {job.path.function}); });
  EXPECT_THAT(ids_of(leased), ::testing::ElementsAre(id));

  queue.complete(leased);
  return cost;
}

// Counters that have grown take a few more bytes.
constexpr std::size_t kCostSlackBytes = 32;

TEST_P(QueueAtScale, JobsBehindAKeyAtItsLimitCostALeaseNothing) {
  set("a", "f", {.key_limits = {.concurrency = 1}});
  enqueue({job_for("a", "f", "full")});
  lease_one();
  const std::size_t when_empty = cost_of_leasing(*this, job_for("a", "f", "other"));

  flood(kBlockedJobs, [](std::size_t /*index*/) { return job_for("a", "f", "full"); });
  EXPECT_LE(cost_of_leasing(*this, job_for("a", "f", "other")), when_empty + kCostSlackBytes);
}

TEST_P(QueueAtScale, JobsOfOtherFunctionsCostALeaseNothing) {
  const std::size_t when_empty = cost_of_leasing(*this, job_for("0", "wanted"));

  flood(kBlockedJobs, [](std::size_t index) {
    return job_for(std::to_string(index / 500), std::to_string(index / 50 % 10));
  });
  EXPECT_LE(cost_of_leasing(*this, job_for("0", "wanted")), when_empty + kCostSlackBytes);
}

}  // namespace
}  // namespace levee::queue
