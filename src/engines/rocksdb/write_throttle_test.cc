#include "engines/rocksdb/write_throttle.h"

#include <thread>

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "engines/rocksdb/database.h"
#include "engines/rocksdb/testing/raw_records.h"

namespace levee::rocks {
namespace {

std::uint64_t property(Database& database, const char* name) {
  std::uint64_t value = 0;
  EXPECT_TRUE(database.raw().GetIntProperty(name, &value));
  return value;
}

TEST(WriteThrottle, ItActsBeforeRocksDbStallsAndEndsWithTheBacklog) {
  const TemporaryFolder folder;
  const ManualClock clock;
  const auto database = must(Database::open(folder.path(), clock));
  rocksdb::ColumnFamilyHandle* const table = database->table(Table::kState);

  // Write buffers pile up, as they do when flushes can't keep pace.
  ASSERT_TRUE(database->raw().PauseBackgroundWork().ok());
  while (!is_congested(database->raw(), *table)) {
    must(put_value(*database, "key", "value", Table::kState));
    database->start_flush(table);
  }
  must(put_value(*database, "key", std::string(1 << 20, 'x')));
  while (!database->throttle().is_active()) {
    std::this_thread::yield();
  }

  EXPECT_TRUE(database->throttle().is_congested(Table::kState));
  EXPECT_FALSE(database->throttle().is_congested(Table::kQueue));
  EXPECT_EQ(property(*database, "rocksdb.actual-delayed-write-rate"), 0);
  EXPECT_EQ(property(*database, "rocksdb.is-write-stopped"), 0);

  // The flood's second write would take hours to be repaid.
  Loop loop;
  int flood_writes = 0;
  bool is_quiet_admitted = false;
  for (int index = 0; index < 2; ++index) {
    loop.spawn(
        database->throttle().admit(std::size_t{1} << 40), [&] { ++flood_writes; },
        Tenant::of_account("flood").id());
  }
  loop.spawn(
      database->throttle().admit(100), [&] { is_quiet_admitted = true; },
      Tenant::of_account("quiet").id());
  loop.run_until_idle();
  EXPECT_EQ(flood_writes, 1);
  EXPECT_TRUE(is_quiet_admitted);

  ASSERT_TRUE(database->raw().ContinueBackgroundWork().ok());
  loop.run_until([&] { return flood_writes == 2; });
  EXPECT_FALSE(database->throttle().is_active());
}

}  // namespace
}  // namespace levee::rocks
