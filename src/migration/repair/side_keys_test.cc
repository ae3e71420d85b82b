#include "migration/repair/side_keys.h"

#include <gtest/gtest.h>

#include "base/testing/manual_clock.h"
#include "messages/spaces.h"

namespace levee::migration {
namespace {

using messages::SideKey;
using messages::SideRecord;

class SideDifference : public ::testing::Test {
 protected:
  // `second` is counted from the start of the comparison.
  static SideRecord marker(const SideKey& key, int second) {
    return {key, messages::first_id_at(ManualClock::kStart + std::chrono::seconds(second)), {}};
  }

  static SideRecord record(const SideKey& key, int second, std::string value = "") {
    return {key, marker(key, second).version, std::move(value)};
  }

  static bool differ(const std::optional<SideRecord>& in_primary,
                     const std::optional<SideRecord>& in_secondary) {
    return is_side_difference(in_primary, in_secondary, ManualClock::kStart);
  }

  const SideKey metadata_ = messages::metadata_key("c");
  const SideKey outbox_ = messages::outbox_key("c", messages::Version{1});
};

TEST_F(SideDifference, ValuesCountAndVersionsDoNot) {
  EXPECT_FALSE(differ(record(metadata_, -1, "a"), record(metadata_, -2, "a")));
  EXPECT_TRUE(differ(record(metadata_, -1, "a"), record(metadata_, -1, "b")));
  EXPECT_TRUE(differ(record(metadata_, -2, "a"), record(metadata_, -1, "b")));
}

TEST_F(SideDifference, AMarkerIsTheSameAsNoRecordButAnEmptyValueIsNot) {
  EXPECT_FALSE(differ(std::nullopt, std::nullopt));
  EXPECT_FALSE(differ(marker(metadata_, -1), std::nullopt));
  EXPECT_FALSE(differ(std::nullopt, marker(metadata_, -1)));

  EXPECT_TRUE(differ(record(metadata_, -1), std::nullopt));
  EXPECT_TRUE(differ(std::nullopt, record(metadata_, -1)));
  EXPECT_TRUE(differ(marker(metadata_, -1), record(metadata_, -2)));
  EXPECT_TRUE(differ(record(metadata_, -2), marker(metadata_, -1)));
}

TEST_F(SideDifference, AWriteDuringTheComparisonIsLeftToTheJournalIfItWillWin) {
  EXPECT_FALSE(differ(record(metadata_, 1, "new"), std::nullopt));
  EXPECT_FALSE(differ(record(metadata_, 2, "new"), record(metadata_, 1, "old")));
  EXPECT_FALSE(differ(marker(metadata_, 1), record(metadata_, -1, "old")));

  EXPECT_TRUE(differ(record(metadata_, 1, "new"), record(metadata_, 60, "planted")));
}

TEST_F(SideDifference, PendingWorkMayBeSurplusButNotMissing) {
  for (const SideKey& key : {outbox_, messages::unfinished_key("c"), messages::redo_key("c"),
                             messages::uncounted_replies_record().key}) {
    EXPECT_FALSE(differ(std::nullopt, record(key, -1)));
    EXPECT_FALSE(differ(marker(key, -1), record(key, -2)));

    EXPECT_TRUE(differ(record(key, -1), std::nullopt));
    EXPECT_TRUE(differ(record(key, -1), marker(key, -2)));
  }

  // This one would hide outbox entries.
  EXPECT_TRUE(differ(std::nullopt, record(messages::outbox_start_key("c"), -1)));
}

TEST_F(SideDifference, ATransientRecordThatCameBackIsNotMissedInTheSecondary) {
  EXPECT_FALSE(differ(record(outbox_, -2), marker(outbox_, -1)));
}

}  // namespace
}  // namespace levee::migration
