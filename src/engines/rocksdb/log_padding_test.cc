#include <fstream>

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "engines/rocksdb/testing/raw_records.h"

namespace levee::rocks {
namespace {

// An open database whose log is long enough to be padded.
class PaddedLogTest : public ::testing::Test {
 protected:
  static constexpr int kWrites = 100;
  static constexpr std::size_t kValueBytes = 1000;

  PaddedLogTest() {
    for (int index = 0; index < kWrites; ++index) {
      must(put_value(*database_, std::to_string(index), value_));
    }
  }

  // Copies the files as a crash would leave them. Returns the copy's log.
  std::filesystem::path crash() {
    std::filesystem::copy(folder_.path(), copy_.path(), std::filesystem::copy_options::recursive);

    std::filesystem::path log;
    for (const std::filesystem::path& file :
         std::filesystem::recursive_directory_iterator(copy_.path())) {
      log = file.extension() == ".log" ? std::max(log, file) : log;
    }
    EXPECT_GT(file_size(log), 2 * kWrites * kValueBytes);
    return log;
  }

  const std::string value_ = std::string(kValueBytes, 'v');
  ManualClock clock_;
  TemporaryFolder folder_;
  TemporaryFolder copy_;
  std::shared_ptr<Database> database_ = must(Database::open(folder_.path(), clock_));
};

TEST_F(PaddedLogTest, ACrashLosesNothing) {
  crash();
  const auto recovered = must(Database::open(copy_.path(), clock_));
  for (int index = 0; index < kWrites; ++index) {
    EXPECT_EQ(value_of(*recovered, std::to_string(index)), value_);
  }
}

TEST_F(PaddedLogTest, AcknowledgedWritesThatBecameZerosAreNotTakenForPadding) {
  std::fstream log(crash(), std::ios::in | std::ios::out);
  log.seekp((kWrites - 1) * kValueBytes) << std::string(kWrites * kValueBytes, '\0') << std::flush;

  EXPECT_THAT(Database::open(copy_.path(), clock_),
              FailsWith(Code::kUnavailable, "bytes of acknowledged writes"));
}

TEST_F(PaddedLogTest, ABackupLeavesOutTheWritesThatReplaceThePadding) {
  // A freeze begins a new log, so the files are listed here without one.
  std::vector<rocksdb::LiveFileStorageInfo> files;
  const rocksdb::LiveFilesStorageInfoOptions without_flush{
      .wal_size_for_flush = std::numeric_limits<std::uint64_t>::max()};
  ASSERT_TRUE(database_->raw().GetLiveFilesStorageInfo(without_flush, &files).ok());

  const auto log =
      std::ranges::find(files, rocksdb::kWalFile, &rocksdb::LiveFileStorageInfo::file_type);
  ASSERT_NE(log, files.end());
  EXPECT_TRUE(log->trim_to_size);

  std::string listed(log->size, '\0');
  std::ifstream(crash()).read(listed.data(), std::ssize(listed));
  EXPECT_TRUE(listed.ends_with(value_));
  EXPECT_GT(listed.size(), kWrites * kValueBytes);
}

}  // namespace
}  // namespace levee::rocks
