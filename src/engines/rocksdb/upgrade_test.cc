#include "engines/rocksdb/upgrade.h"

#include <array>

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "engines/rocksdb/database.h"
#include "engines/rocksdb/files/format_file.h"

namespace levee::rocks {
namespace {

template <char kLetter>
Result<> append_to_trace(Database& database) {
  std::string trace;
  database.raw().Get({}, "trace", &trace).PermitUncheckedError();

  rocksdb::WriteBatch batch;
  batch.Put("trace", trace + kLetter);
  return database.write(batch);
}

Result<> crash_in_step(Database& /*database*/) {
  return fail(Code::kUnavailable, "crashed");
}

TEST(RocksUpgrade, GoesOnFromTheStepThatWasCutShort) {
  const TemporaryFolder folder;
  ManualClock clock;
  const auto database = must(Database::open(folder.path(), clock));

  std::array<UpgradeStep, 3> steps = {&append_to_trace<'a'>, &crash_in_step, &append_to_trace<'c'>};
  EXPECT_THAT(upgrade(*database, folder.path(), 1, steps),
              FailsWith(Code::kUnavailable, "crashed"));
  ASSERT_EQ(must(check_format(folder.path())), 2);

  steps[1] = &append_to_trace<'b'>;
  must(upgrade(*database, folder.path(), 2, steps));

  std::string trace;
  ASSERT_TRUE(database->raw().Get({}, "trace", &trace).ok());
  EXPECT_EQ(trace, "abc");
  EXPECT_THAT(check_format(folder.path()), FailsWith(Code::kFailedPrecondition, "format 4"));
}

}  // namespace
}  // namespace levee::rocks
