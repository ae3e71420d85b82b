#include "kv/codec.h"
#include "queue/storage/keys.h"
#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;

// An account whose dirty-key log is full, and stays so.
class LaggingMove : public QueueInMemory {
 protected:
  void fill_dirty_log() {
    must(run(kv_->transact([](kv::Transaction& transaction) {
      auto record = kv::load<AccountRecord>(transaction, keys::account("mover"));
      record.ownership = Ownership::kCopyingOut;
      kv::store(transaction, keys::account("mover"), record);
    })));
  }
};

TEST_F(LaggingMove, OnlyACompletionThatEnqueuesIsSlowedDownAndItKeepsItsLease) {
  enqueue({job_for("mover"), job_for("mover")});
  const std::vector<Job> jobs = must(run(service_->lease({.max_jobs = 2, .duration = 10ms})));
  fill_dirty_log();

  const Time start = clock_.now();
  complete({jobs.at(0)});

  const Report adding{jobs.at(1).lease, Complete{.enqueue = {job_for("mover")}}};
  EXPECT_TRUE(must(run_with_clock(service_->report({adding}))).at(0));
  EXPECT_GE(clock_.now() - start, 1s);
  EXPECT_LT(clock_.now() - start, 2s);
  EXPECT_EQ(lease_one().attempt, 1);
}

TEST_F(LaggingMove, AScheduleIsSlowedDownButGoesOn) {
  const ScheduleSettings settings{
      .timing = {.every = 1min}, .job = job_for(""), .missed = Missed::kAll};
  must(run(service_->put_schedule({"mover", "s"}, settings)));
  fill_dirty_log();

  pass(1h);
  EXPECT_EQ(lease(100).size(), 8);
  pass(1s);
  EXPECT_EQ(lease(100).size(), 8);
}

}  // namespace
}  // namespace levee::queue
