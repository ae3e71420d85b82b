#include "engines/rocksdb/queue_kv.h"

#include <rocksdb/perf_context.h>

#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

class RocksSite final : public KvSite {
 public:
  std::unique_ptr<Kv> open(Clock& clock) override {
    return std::make_unique<rocks::QueueKv>(must(rocks::Database::open(folder_.path(), clock)));
  }

 private:
  TemporaryFolder folder_;
};

std::unique_ptr<KvSite> make_rocks_site() {
  return std::make_unique<RocksSite>();
}

INSTANTIATE_TEST_SUITE_P(RocksDb, KvConformance, ::testing::Values(make_rocks_site));
INSTANTIATE_TEST_SUITE_P(RocksDb, QueueAtScale, ::testing::Values(make_rocks_site));

class RocksQueue : public ::testing::Test, public QueueHarness {
 protected:
  RocksQueue() : QueueHarness(make_rocks_site()) {}

  // RocksDB counts for each thread, so this asks on the one that runs the transactions.
  std::uint64_t tombstones_passed() {
    std::uint64_t count = 0;
    must(run(kv_->transact([&](Transaction& /*transaction*/) {
      rocksdb::SetPerfLevel(rocksdb::kEnableCount);
      count = rocksdb::get_perf_context()->internal_delete_skipped_count;
    })));
    return count;
  }
};

TEST_F(RocksQueue, DrainingPassesFewerTombstonesThanJobs) {
  constexpr std::size_t kJobs = 2000;
  const std::uint64_t before = tombstones_passed();

  // Different due times give every job a bundle of its own, and so a tombstone.
  flood(kJobs, [&](std::size_t index) {
    NewJob job = job_for("a", "f", index % 2 == 0 ? "" : std::to_string(index % 10));
    job.run_at = clock_.now() - Duration(kJobs - index);
    return job;
  });
  for (std::size_t done = 0; done < kJobs; done += 4) {
    complete(lease(4));
    pass(std::chrono::milliseconds(200));
  }

  const std::uint64_t passed = tombstones_passed() - before;
  EXPECT_GT(passed, 0) << "RocksDB did not count";
  EXPECT_LE(passed, kJobs);
  EXPECT_THAT(debris(), ::testing::IsEmpty());
}

}  // namespace
}  // namespace levee::queue
