// What sweepable.h promises, and which channels a store lists after a purge.

#include <algorithm>

#include "messages/spaces.h"
#include "messages/testing/conformance.h"

namespace levee::messages {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;
using ::testing::UnorderedElementsAreArray;

// All that a sweep sees, as if it were of the channel "c".
Task<ChannelWrites> scan_sweep_ranges(MessageStore& store) {
  ChannelWrites all{.channel = "c"};
  const std::vector<ScanRange> ranges = must(co_await store.sweep_ranges());

  for (std::optional<ScanRange> rest : ranges) {
    while (rest) {
      const ScanPage page = must(co_await store.scan(*rest, 100));
      for (const ChannelWrites& writes : page.writes) {
        EXPECT_TRUE(writes.rows.empty() && writes.changes.empty());
        std::ranges::copy(writes.side, std::back_inserter(all.side));
        std::ranges::copy(writes.nonces, std::back_inserter(all.nonces));
        all.purge_before = std::max(all.purge_before, writes.purge_before);
      }
      rest = page.rest;
    }
  }
  co_return all;
}

TEST_P(MessageStoreConformance, ADropRemovesWhatASweepSawAndKeepsThePurgeAndTheRows) {
  const Row row = row_at(id_ago(1min));
  ChannelWrites written{
      .rows = {row},
      .changes = {{id_ago(1s), ChangeRecord::Kind::kPurged, id_ago(1h)}},
      .nonces = {{{"u1", "n1"}, row.message.id}},
      .purge_before = id_ago(1h),
      .side = {{member_key("c", "u1"), id_ago(1s), std::nullopt},
               {membership_key("u2", "c"), id_ago(1s), encode_id(kBeforeAll)},
               {unfinished_key("c"), id_ago(1s), std::nullopt}},
  };
  for (int counter = 0; counter < 150; ++counter) {
    written.side.push_back({outbox_key("c", id_ago(1s, counter)), id_ago(1s, counter), "entry"});
  }
  apply(written);

  const ChannelWrites seen = run(scan_sweep_ranges(*store_));
  EXPECT_THAT(seen.side, UnorderedElementsAreArray(written.side));
  EXPECT_EQ(seen.nonces, written.nonces);

  must(run(store_->drop({&seen, 1})));
  must(run(store_->drop({&seen, 1})));
  restart();

  const ChannelWrites left = run(scan_sweep_ranges(*store_));
  EXPECT_THAT(left.side, IsEmpty());
  EXPECT_THAT(left.nonces, IsEmpty());
  EXPECT_EQ(left.purge_before, written.purge_before);
  EXPECT_THAT(read_all("c"), ElementsAre(row));
}

TEST_P(MessageStoreConformance, ADropSparesNewerRecordsAndTakesOverwrittenOnes) {
  const SideRecord repaired{member_key("c", "repaired"), id_ago(1min), ""};
  apply({.nonces = {{{"u1", "n1"}, id_ago(1min)}},
         .side = {{member_key("c", "before"), id_ago(1min), std::nullopt},
                  {member_key("c", "after"), id_ago(1min), std::nullopt}}});
  must(run(store_->overwrite_side({&repaired, 1})));
  const ChannelWrites seen = run(scan_sweep_ranges(*store_));

  const NonceRecord nonce{{"u1", "n1"}, id_ago(1s)};
  const SideRecord before{member_key("c", "before"), id_ago(1min, 1), ""};
  const SideRecord after{member_key("c", "after"), id_ago(1s), ""};
  apply({.nonces = {nonce}, .side = {before}});
  must(run(store_->drop({&seen, 1})));
  apply({.side = {after}});

  const ChannelWrites left = run(scan_sweep_ranges(*store_));
  EXPECT_THAT(left.side, UnorderedElementsAre(before, after));
  EXPECT_THAT(left.nonces, ElementsAre(nonce));
}

TEST_P(MessageStoreConformance, APurgedChannelIsListedWhileItHasARowAMarkerAMemberOrMetadata) {
  const MessageId purge = id_ago(1min);
  const Row later = row_at(id_ago(1s));
  const auto apply_purged = [&](ChannelWrites writes) {
    writes.rows.push_back(row_at(id_ago(1h)));
    writes.purge_before = purge;
    apply(std::move(writes));
  };
  apply_purged({.channel = "a/row", .rows = {later}});
  apply_purged({.channel = "a/marker", .rows = {later.deleted_at(id_ago(0s))}});
  apply_purged({.channel = "a/member", .side = {{member_key("a/member", "u1"), purge, ""}}});
  apply_purged({.channel = "a/named", .side = {{metadata_key("a/named"), purge, "{}"}}});
  apply_purged({.channel = "a/left", .side = {{member_key("a/left", "u1"), purge, std::nullopt}}});

  const std::vector<std::string> listed = {"a/marker", "a/member", "a/named", "a/row"};
  EXPECT_THAT(must(run(store_->channels("", 9))), UnorderedElementsAreArray(listed));
  EXPECT_EQ(must(run(store_->account_channels("a", "", 9))), listed);

  apply({.channel = "a/left", .rows = {later}});
  EXPECT_THAT(must(run(store_->account_channels("a", "", 1))), ElementsAre("a/left"));
}

}  // namespace
}  // namespace levee::messages
