#include "engines/rocksdb/check/verification.h"

#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "engines/rocksdb/messages/message_format.h"
#include "engines/rocksdb/testing/raw_records.h"

namespace levee::rocks {
namespace {

TEST(Verification, FindsARecordOfEachTableThatNoEncoderWrote) {
  const ManualClock clock;
  const TemporaryFolder folder;
  const auto database = must(Database::open(folder.path(), clock));

  const std::string key = row_key("c", messages::MessageId{1});
  for (const Table table :
       {Table::kState, Table::kMessages, Table::kPurges, Table::kChanges, Table::kNonces}) {
    must(put_value(*database, key, "junk", table));
  }

  std::vector<std::string> problems;
  const auto report = [&](std::string problem) { problems.push_back(std::move(problem)); };
  EXPECT_EQ(verify_message_records(*database, report), 5);
  EXPECT_THAT(problems, ::testing::SizeIs(5));
}

}  // namespace
}  // namespace levee::rocks
