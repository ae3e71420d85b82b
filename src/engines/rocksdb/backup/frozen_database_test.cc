#include "engines/rocksdb/backup/frozen_database.h"

#include <atomic>
#include <thread>

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "engines/rocksdb/backup/backup_set.h"
#include "engines/rocksdb/files/format_file.h"
#include "engines/rocksdb/testing/raw_records.h"

namespace levee::rocks {
namespace {

TEST(FrozenDatabases, AreCopiedAsTheyWereAtOneMoment) {
  const ManualClock clock;
  const TemporaryFolder parent;
  const std::vector databases = {must(Database::open(parent.path() / "first", clock)),
                                 must(Database::open(parent.path() / "second", clock))};
  BackupSet backup_set = must(BackupSet::open(parent.path() / "backups"));

  // At any one moment, the first database's round equals the second's, or is one higher.
  std::atomic<int> rounds = 0;
  const std::jthread writer([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++rounds) {
      must(put_value(*databases[0], "round", std::to_string(rounds)));
      must(put_value(*databases[1], "round", std::to_string(rounds)));
    }
  });
  while (rounds < 10) {
    std::this_thread::yield();
  }

  const int acknowledged = rounds - 1;
  std::vector<int> restored;
  for (const auto& view : must(freeze_together(databases))) {
    const BackupSet::Copy copy = must(backup_set.add(*view, "", [](auto) { return true; }));
    const TemporaryFolder folder;
    must(backup_set.restore(copy.number, folder.path(), kFormatVersion));
    restored.push_back(std::stoi(value_of(*must(Database::open(folder.path(), clock)), "round")));
  }

  EXPECT_GE(restored[1], acknowledged);
  EXPECT_THAT(restored[0] - restored[1], ::testing::AnyOf(0, 1));
}

}  // namespace
}  // namespace levee::rocks
