#include "engines/rocksdb/kv/rocks_kv.h"

#include <fstream>

#include <rocksdb/perf_context.h>

#include "queue/testing/harness.h"

namespace levee::queue {
namespace {

class RocksSite final : public kv::KvSite {
 public:
  std::unique_ptr<kv::Kv> open(Clock& clock) override {
    return std::make_unique<rocks::RocksKv>(must(rocks::Database::open(folder_.path(), clock)));
  }

 private:
  TemporaryFolder folder_;
};

std::unique_ptr<kv::KvSite> make_rocks_site() {
  return std::make_unique<RocksSite>();
}

using kv::KvContract;

INSTANTIATE_TEST_SUITE_P(RocksDb, KvContract, ::testing::Values(make_rocks_site));
INSTANTIATE_TEST_SUITE_P(RocksDb, QueueConformance, ::testing::Values(make_rocks_site));
INSTANTIATE_TEST_SUITE_P(RocksDb, QueueAtScale, ::testing::Values(make_rocks_site));
INSTANTIATE_TEST_SUITE_P(RocksDb, QueueMoves, ::testing::Values(make_rocks_site));
INSTANTIATE_TEST_SUITE_P(RocksDb, ReleasedQueue, ::testing::Values(make_rocks_site));

class RocksQueue : public ::testing::Test, public QueueHarness {
 protected:
  RocksQueue() : QueueHarness(make_rocks_site()) {}

  // RocksDB's counters are per thread, so this reads them on the thread that runs transactions.
  std::uint64_t tombstones_skipped() {
    std::uint64_t count = 0;
    must(run(kv_->transact([&](kv::Transaction& /*transaction*/) {
      rocksdb::SetPerfLevel(rocksdb::kEnableCount);
      count = rocksdb::get_perf_context()->internal_delete_skipped_count;
    })));
    return count;
  }
};

TEST_F(RocksQueue, DrainingSkipsFewerTombstonesThanJobs) {
  constexpr std::size_t kJobs = 2000;
  const std::uint64_t before = tombstones_skipped();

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

  const std::uint64_t skipped = tombstones_skipped() - before;
  EXPECT_GT(skipped, 0) << "RocksDB did not count";
  EXPECT_LE(skipped, kJobs);
  EXPECT_THAT(leftovers_and_problems(), ::testing::IsEmpty());
}

TEST(RocksQueueKv, ScansOfNeighbouringRangesReadEachBlockOnce) {
  constexpr int kRows = 5000;
  const auto key_of = [](int number) { return fmt::format("x{:05}", number); };

  const TemporaryFolder folder;
  ManualClock clock;
  Loop loop;
  const auto database = must(rocks::Database::open(folder.path(), clock));
  rocks::RocksKv kv(database);
  must(run_to_end(loop, kv.transact([&](kv::Transaction& transaction) {
    for (int number = 0; number < kRows; ++number) {
      transaction.put(key_of(number), "value");
    }
  })));
  ASSERT_TRUE(database->raw().Flush({}, database->table(rocks::Table::kQueue)).ok());

  must(run_to_end(loop, kv.read([&](kv::Reader& reader) {
    const auto rows_between = [&](int first, int end) {
      return reader.scan({key_of(first), key_of(end)}, kRows, kv::Isolation::kSerializable).size();
    };

    rocksdb::SetPerfLevel(rocksdb::kEnableCount);
    rocksdb::get_perf_context()->Reset();
    for (int number = 0; number < kRows; ++number) {
      ASSERT_EQ(rows_between(number, number + 1), 1);
    }
    EXPECT_GT(rocksdb::get_perf_context()->block_read_count, 0) << "RocksDB did not count";
    EXPECT_LT(rocksdb::get_perf_context()->block_read_count, kRows / 50);

    // A scan is bounded by its own range, wherever the last one ended.
    EXPECT_EQ(rows_between(0, kRows), kRows);
    EXPECT_EQ(rows_between(10, 20), 10);
    EXPECT_EQ(rows_between(15, 15), 0);
    EXPECT_EQ(rows_between(5, 3000), 2995);
  })));
}

TEST(RocksQueueKv, AScanThatReachesADamagedFileFailsRatherThanEnds) {
  const TemporaryFolder folder;
  ManualClock clock;
  Loop loop;
  const auto database = must(rocks::Database::open(folder.path(), clock));
  rocksdb::ColumnFamilyHandle* const table = database->table(rocks::Table::kQueue);
  rocks::RocksKv kv(database);

  // Files that don't overlap move down to one level as they are.
  const rocksdb::CompactRangeOptions move_only{.bottommost_level_compaction =
                                                   rocksdb::BottommostLevelCompaction::kSkip};
  for (const char* key : {"x1", "x2"}) {
    must(run_to_end(loop, kv.transact([&](kv::Transaction& each) { each.put(key, "value"); })));
    ASSERT_TRUE(database->raw().CompactRange(move_only, table, nullptr, nullptr).ok());
  }

  rocksdb::ColumnFamilyMetaData stored;
  database->raw().GetColumnFamilyMetaData(table, &stored);
  const rocksdb::SstFileMetaData& last = stored.levels.back().files.at(1);
  std::fstream(last.db_path + last.name, std::ios::in | std::ios::out) << "damage";

  const auto scan = [](kv::Reader& reader) {
    reader.scan(kv::KeyRange::starting_with("x"), 10, kv::Isolation::kSerializable);
  };
  EXPECT_THAT(run_to_end(loop, kv.transact(scan)), FailsWith(Code::kUnavailable, "Corruption"));
  EXPECT_THAT(run_to_end(loop, kv.read(scan)), FailsWith(Code::kUnavailable, "Corruption"));
}

}  // namespace
}  // namespace levee::queue
