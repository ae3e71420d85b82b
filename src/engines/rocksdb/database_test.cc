#include "engines/rocksdb/database.h"

#include <thread>

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "engines/rocksdb/messages/message_store.h"
#include "engines/rocksdb/testing/fault_injecting_disk.h"
#include "engines/rocksdb/testing/raw_records.h"

namespace levee::rocks {
namespace {

// The disk fills up in a way that the check of free space can't predict. The parameter is the
// suffix of the files whose writes fail.
class SuddenlyFullDisk : public ::testing::TestWithParam<const char*> {
 protected:
  void open() {
    database_.reset();
    database_ = must(Database::open(folder_.path(), clock_, {.env = env_.get()}));
  }

  void fill_and_free() {
    open();
    must(put_value(*database_, "before", "kept"));

    disk_->run_out_of_space(GetParam());
    std::ignore = put_value(*database_, "meanwhile", "either way");
    database_->try_flush();
    EXPECT_FALSE(put_value(*database_, "refused", "lost?"));
    EXPECT_EQ(value_of(*database_, "before"), "kept");

    disk_->run_out_of_space(std::nullopt);
    while (!put_value(*database_, "after", "kept")) {
      std::this_thread::yield();
    }
  }

  TemporaryFolder folder_;
  ManualClock clock_;
  std::shared_ptr<FaultInjectingDisk> disk_ = std::make_shared<FaultInjectingDisk>(
      folder_.path(), FaultInjectingDisk::Image(), FaultInjectingDisk::Options());
  std::unique_ptr<rocksdb::Env> env_ = rocksdb::NewCompositeEnv(disk_);
  std::shared_ptr<Database> database_;
};

INSTANTIATE_TEST_SUITE_P(RocksDb, SuddenlyFullDisk, ::testing::Values(".sst", ""));

TEST_P(SuddenlyFullDisk, WritesResumeOnceThereIsSpace) {
  fill_and_free();
  open();

  EXPECT_EQ(value_of(*database_, "before"), "kept");
  EXPECT_EQ(value_of(*database_, "refused"), "");
  EXPECT_EQ(value_of(*database_, "after"), "kept");
}

TEST_P(SuddenlyFullDisk, ABulkLoadAfterwardsSucceeds) {
  constexpr std::int64_t kRows = 20'000;
  fill_and_free();

  messages::ChannelWrites writes{.channel = "c"};
  for (std::int64_t id = kRows; id > 0; --id) {
    writes.rows.push_back({.message = {messages::MessageId{id}, messages::Version{id}, "u1"}});
  }

  Loop loop;
  const auto store = must(open_message_store(database_));
  must(run_to_end(loop, store->load({&writes, 1})));

  const messages::RowQuery all{.limit = 2 * kRows, .max_bytes = SIZE_MAX};
  EXPECT_EQ(must(run_to_end(loop, store->read("c", all))).rows.size(), kRows);
}

TEST(SharedMemory, IdleDatabasesReleaseTheirWriteBuffers) {
  constexpr std::size_t kBudget = 24 << 20;
  constexpr int kFolders = 16;
  const ManualClock clock;
  const TemporaryFolder parent;
  const auto memory = std::make_shared<MemoryBudget>(kBudget);

  // Each database gets a little less data than would make it flush by itself, and is then idle.
  std::vector<std::shared_ptr<Database>> databases;
  for (int index = 0; index < kFolders; ++index) {
    const std::filesystem::path folder = parent.path() / std::to_string(index);
    databases.push_back(must(Database::open(folder, clock, {.memory = memory})));
    must(put_value(*databases.back(), "key", std::string(memory->buffer_bytes() * 3 / 4, 'x')));
  }

  const std::size_t held = memory->write_buffers()->mutable_memtable_memory_usage();
  EXPECT_LE(held, kBudget / 2 + memory->buffer_bytes());
  EXPECT_GE(memory->cache()->GetUsage(), held);
}

}  // namespace
}  // namespace levee::rocks
