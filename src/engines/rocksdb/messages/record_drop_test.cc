#include "engines/rocksdb/messages/record_drop.h"

#include "engines/rocksdb/messages/message_store.h"
#include "messages/spaces.h"
#include "messages/testing/conformance.h"

namespace levee::messages {
namespace {

class RocksDrops : public ::testing::Test {
 protected:
  void apply(const ChannelWrites& writes) { must(run_to_end(loop_, store_->apply({&writes, 1}))); }
  void drop(const ChannelWrites& writes) { must(run_to_end(loop_, store_->drop({&writes, 1}))); }

  // All that a sweep would see, as if of one channel.
  ChannelWrites sweep() {
    ChannelWrites all{.channel = "c"};
    for (const ScanRange& range : must(run_to_end(loop_, store_->sweep_ranges()))) {
      const ScanPage page = must(run_to_end(loop_, store_->scan(range, 10'000)));
      EXPECT_FALSE(page.rest);

      for (const ChannelWrites& writes : page.writes) {
        EXPECT_TRUE(writes.rows.empty() && writes.changes.empty());
        std::ranges::copy(writes.side, std::back_inserter(all.side));
        std::ranges::copy(writes.nonces, std::back_inserter(all.nonces));
        all.purge_before = std::max(all.purge_before, writes.purge_before);
      }
    }
    return all;
  }

  TemporaryFolder folder_;
  ManualClock clock_;
  Loop loop_;
  std::shared_ptr<rocks::Database> database_ = must(rocks::Database::open(folder_.path(), clock_));
  std::unique_ptr<MessageStore> store_ = must(rocks::open_message_store(database_));
};

TEST_F(RocksDrops, SpareWhatWasWrittenSinceTheScan) {
  ChannelWrites old{.channel = "c",
                    .rows = {row_at(MessageId{5})},
                    .changes = {{Version{6}, ChangeRecord::Kind::kPurged, MessageId{2}}},
                    .nonces = {{{"u1", "a"}, MessageId{1}}, {{"u1", "b"}, MessageId{1}}},
                    .purge_before = MessageId{2}};
  for (int user = 0; user < 300; ++user) {
    old.side.push_back({member_key("c", std::to_string(user)), Version{1}, std::nullopt});
  }
  apply(old);
  const ChannelWrites scanned = sweep();
  EXPECT_EQ(scanned.side.size(), old.side.size());

  const ChannelWrites later{.channel = "c",
                            .nonces = {{{"u1", "b"}, MessageId{7}}},
                            .side = {{member_key("c", "299"), Version{7}, ""}}};
  apply(later);
  drop(scanned);

  const ChannelWrites left = sweep();
  EXPECT_EQ(left.side, later.side);
  EXPECT_EQ(left.nonces, later.nonces);
  EXPECT_EQ(left.purge_before, MessageId{2});
}

TEST_F(RocksDrops, WriteOnlyIfARowHasLandedBelowTheStoredPurge) {
  const auto drop_writes = [&] {
    const rocksdb::SequenceNumber before = database_->raw().GetLatestSequenceNumber();
    drop({.channel = "c", .purge_before = MessageId{9}});
    return database_->raw().GetLatestSequenceNumber() > before;
  };
  apply({.channel = "c", .rows = {row_at(MessageId{1}), row_at(MessageId{3})}});
  EXPECT_FALSE(drop_writes());

  apply({.channel = "c", .purge_before = MessageId{3}});
  EXPECT_FALSE(drop_writes());

  apply({.channel = "c", .rows = {row_at(MessageId{2})}});
  EXPECT_TRUE(drop_writes());
  EXPECT_FALSE(drop_writes());
  EXPECT_EQ(must(run_to_end(loop_, store_->read("c", {.limit = 9}))).rows,
            std::vector{row_at(MessageId{3})});
}

TEST_F(RocksDrops, APurgedChannelIsListedOnlyWhileItHasSomething) {
  std::vector<ChannelWrites> emptied;
  for (int index = 0; index < 700; ++index) {
    const std::string channel = fmt::format("a/{}", index);
    emptied.push_back({.channel = channel,
                       .rows = {row_at(MessageId{1})},
                       .purge_before = MessageId{2},
                       .side = {{member_key(channel, "u1"), Version{1}, std::nullopt}}});
  }
  must(run_to_end(loop_, store_->apply(emptied)));

  apply({.channel = "a/1", .rows = {row_at(MessageId{2}).deleted_at(Version{3})}});
  apply({.channel = "a/7", .side = {{member_key("a/7", "u2"), Version{3}, ""}}});
  apply({.channel = "a/8", .side = {{metadata_key("a/8"), Version{3}, "{}"}}});

  using ::testing::ElementsAre;
  EXPECT_THAT(must(run_to_end(loop_, store_->channels("", 2))), ElementsAre("a/1", "a/7"));
  EXPECT_THAT(must(run_to_end(loop_, store_->account_channels("a", "a/1", 3))),
              ElementsAre("a/7", "a/8"));
}

}  // namespace
}  // namespace levee::messages
