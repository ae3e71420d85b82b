#include "engines/rocksdb/messages/message_store.h"

#include <fstream>
#include <random>

#include <fcntl.h>
#include <unistd.h>

#include "engines/rocksdb/database.h"
#include "engines/rocksdb/files/format_file.h"
#include "engines/rocksdb/messages/history_drop.h"
#include "engines/rocksdb/messages/message_format.h"
#include "engines/rocksdb/messages/message_reader.h"
#include "engines/rocksdb/no_disk_wait.h"
#include "messages/spaces.h"
#include "messages/testing/conformance.h"

namespace levee::messages {
namespace {

using namespace std::chrono_literals;
using rocks::Database;
using rocks::Table;

class FolderSite final : public StoreSite {
 public:
  std::unique_ptr<MessageStore> open(Clock& clock) override {
    return must(rocks::open_message_store(must(Database::open(folder_.path(), clock))));
  }

 private:
  TemporaryFolder folder_;
};

INSTANTIATE_TEST_SUITE_P(RocksDb, MessageStoreConformance,
                         ::testing::Values([] { return std::make_unique<FolderSite>(); }));

void evict_from_kernel(const std::filesystem::path& folder) {
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
    if (file.path().extension() == ".sst") {
      const int descriptor = open(file.path().c_str(), O_RDONLY);
      EXPECT_EQ(posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED), 0);
      close(descriptor);
    }
  }
}

class RocksMessages : public ::testing::Test {
 protected:
  void reopen() {
    store_.reset();
    database_.reset();
    database_ = must(Database::open(folder_.path(), clock_));
    store_ = must(rocks::open_message_store(database_));
  }

  void apply_side(std::vector<SideRecord> records) {
    const ChannelWrites writes{.channel = "c", .side = std::move(records)};
    must(run_to_end(loop_, store_->apply({&writes, 1})));
  }

  std::optional<SideRecord> find_side(const SideKey& key) {
    return must(run_to_end(loop_, store_->find_side({&key, 1}))).front();
  }

  TemporaryFolder folder_;
  ManualClock clock_;
  Loop loop_;
  std::shared_ptr<Database> database_ = must(Database::open(folder_.path(), clock_));
  std::unique_ptr<MessageStore> store_ = must(rocks::open_message_store(database_));
};

TEST_F(RocksMessages, ANewerFormatIsRefusedByName) {
  std::ofstream(folder_.path() / "FORMAT") << "levee 99\n";
  EXPECT_THAT(Database::open(folder_.path(), clock_),
              FailsWith(Code::kFailedPrecondition, "storage format 99"));
}

TEST_F(RocksMessages, FormatOneOpensWholeAndIsThenClosedToOlderReleases) {
  const ChannelWrites writes{.channel = "c", .rows = {row_at(MessageId{1})}};
  must(run_to_end(loop_, store_->apply({&writes, 1})));

  std::ofstream(folder_.path() / "FORMAT") << "levee 1\n";
  reopen();

  EXPECT_EQ(must(run_to_end(loop_, store_->read("c", {}))).rows, writes.rows);
  EXPECT_EQ(must(rocks::check_format(folder_.path())), 3);
  EXPECT_EQ(find_side(uncounted_replies_record().key), uncounted_replies_record());
}

TEST_F(RocksMessages, SideRecordsAreHistoryExceptTheOneThatAnUpgradeWrites) {
  EXPECT_FALSE(find_side(uncounted_replies_record().key)) << "a new store has no old replies";
  apply_side({uncounted_replies_record()});
  EXPECT_FALSE(rocks::has_history(*database_));

  const SideRecord record = {unfinished_key("c"), Version{1}, ""};
  apply_side({record});
  const Note note = {"key", "kept"};
  must(run_to_end(loop_, store_->write_notes("layout", {&note, 1}, clock_.now())));
  EXPECT_TRUE(rocks::has_history(*database_));

  must(rocks::drop_history(*database_, {}));
  EXPECT_FALSE(find_side(record.key));
  EXPECT_EQ(must(run_to_end(loop_, store_->read_notes("layout", "", 9))), std::vector{note});
}

TEST_F(RocksMessages, ALoadTakesMoreSideRecordsThanOneBatchHolds) {
  constexpr std::size_t kMembers = 20'000;
  ChannelWrites writes{.channel = "c"};
  for (std::size_t user = 0; user < kMembers; ++user) {
    writes.side.push_back({member_key("c", std::to_string(user)), Version{1}, ""});
  }
  must(run_to_end(loop_, store_->load({&writes, 1})));

  const SideQuery all{.list = member_list("c"), .limit = 2 * kMembers};
  EXPECT_EQ(must(run_to_end(loop_, store_->read_side(all))).records.size(), kMembers);
}

TEST_F(RocksMessages, SideVersionsRaiseTheHighWaterMark) {
  const Version version = first_id_at(clock_.now());
  apply_side({{member_key("c", "u1"), version, ""}});
  reopen();

  EXPECT_GE(must(run_to_end(loop_, store_->high_water("c"))), version);
}

TEST_F(RocksMessages, OnlyTransientMarkersAreDroppedAndOnlyAfterTheirTime) {
  const Version version = first_id_at(clock_.now());
  const SideRecord settled = {outbox_key("c", Version{1}), version, std::nullopt};
  const SideRecord waiting = {outbox_key("c", Version{2}), version, "jobs"};
  const SideRecord left = {member_key("c", "u1"), version, std::nullopt};
  apply_side({{settled.key, Version{1}, "jobs"}});
  apply_side({settled, waiting, left});

  const auto compact_after = [&](Duration wait) {
    clock_.advance(wait);
    const rocksdb::CompactRangeOptions all{.bottommost_level_compaction =
                                               rocksdb::BottommostLevelCompaction::kForce};
    ASSERT_TRUE(database_->raw().CompactRange(all, nullptr, nullptr).ok());
  };
  compact_after(kTransientMarkerRetention);
  EXPECT_EQ(find_side(settled.key), settled);

  compact_after(2h);
  EXPECT_EQ(find_side(settled.key), std::nullopt);
  EXPECT_EQ(find_side(waiting.key), waiting);
  EXPECT_EQ(find_side(left.key), left);
}

TEST_F(RocksMessages, NoncesAndChangeRecordsExpireOnlyAfterTheirTime) {
  const MessageId id = first_id_at(clock_.now());
  const ChannelWrites writes{
      .channel = "c",
      .changes = {{id, ChangeRecord::Kind::kDeleted, id}},
      .nonces = {{{"u1", "nonce"}, id}},
  };
  must(run_to_end(loop_, store_->apply({&writes, 1})));

  const auto records_after = [&](Duration wait, Table table) {
    clock_.advance(wait);
    const rocksdb::CompactRangeOptions all{.bottommost_level_compaction =
                                               rocksdb::BottommostLevelCompaction::kForce};
    EXPECT_TRUE(database_->raw().CompactRange(all, database_->table(table), nullptr, nullptr).ok());

    std::uint64_t count = 0;
    database_->raw().GetIntProperty(database_->table(table), "rocksdb.estimate-num-keys", &count);
    return count;
  };
  EXPECT_EQ(records_after(kNonceRetention, Table::kNonces), 1);
  EXPECT_EQ(records_after(2h, Table::kNonces), 0);
  EXPECT_EQ(records_after(kChangeRetention, Table::kChanges), 1);
  EXPECT_EQ(records_after(24h, Table::kChanges), 0);
}

TEST_F(RocksMessages, ARecordThatCannotBeDecodedIsAnErrorAndNeverAMessage) {
  must(run_to_end(loop_, database_->commit(/*bytes=*/0, [&](rocksdb::WriteBatch& batch) {
    batch.Put(database_->table(Table::kMessages), rocks::row_key("c", MessageId{1}), "\x01short");
  })));
  EXPECT_THAT(run_to_end(loop_, store_->read("c", {})), FailsWith(Code::kUnavailable, "damaged"));
}

TEST_F(RocksMessages, ReadsFromAColdCacheContinueAcrossTableFiles) {
  constexpr int kFiles = 4;
  constexpr int kRowsEach = 3;

  // Files that don't overlap move down to one level as they are.
  for (int file = 0; file < kFiles; ++file) {
    ChannelWrites writes{.channel = "c"};
    for (int row = 0; row < kRowsEach; ++row) {
      writes.rows.push_back(row_at(MessageId{file * kRowsEach + row}));
    }
    must(run_to_end(loop_, store_->apply({&writes, 1})));
    const rocksdb::CompactRangeOptions move_only{.bottommost_level_compaction =
                                                     rocksdb::BottommostLevelCompaction::kSkip};
    ASSERT_TRUE(database_->raw()
                    .CompactRange(move_only, database_->table(Table::kMessages), nullptr, nullptr)
                    .ok());
  }

  for (const Order order : {Order::kNewestFirst, Order::kOldestFirst}) {
    reopen();
    for (std::size_t limit = 1; limit <= kFiles * kRowsEach; ++limit) {
      const RowQuery query{.order = order, .limit = limit};
      ASSERT_EQ(must(run_to_end(loop_, store_->read("c", query))).rows.size(), limit);
    }
  }
}

TEST_F(RocksMessages, AReadIsCompleteWhetherOrNotItsBlocksAreCached) {
  ChannelWrites writes{.channel = "c"};
  for (std::int64_t id = 2 * rocks::NoDiskWaitScope::kMaxBlocks; id > 0; --id) {
    writes.rows.push_back(row_at(MessageId{id}, std::string(20 << 10, 'x')));  // A block each.
  }
  must(run_to_end(loop_, store_->apply({&writes, 1})));

  for (const bool kernel_has_them : {true, false}) {
    for (const std::size_t count : {std::size_t{1}, writes.rows.size()}) {
      reopen();
      if (!kernel_has_them) {
        evict_from_kernel(folder_.path());
      }

      const std::vector<Row> newest(writes.rows.begin(), writes.rows.begin() + count);
      EXPECT_EQ(must(run_to_end(loop_, store_->read("c", {.limit = count}))).rows, newest);
    }
  }
}

TEST_F(RocksMessages, ANoDiskWaitScopeReadsOnlyAFewBlocks) {
  ChannelWrites writes{.channel = "c"};
  for (std::int64_t id = rocks::NoDiskWaitScope::kMaxBlocks + 1; id > 0; --id) {
    writes.rows.push_back(row_at(MessageId{id}, std::string(20 << 10, 'x')));
  }
  must(run_to_end(loop_, store_->apply({&writes, 1})));
  reopen();

  rocks::NoDiskWaitScope scope;
  rocks::MessageReader reader(*database_, rocks::read_options());
  reader.rows("c", {.limit = writes.rows.size()});
  EXPECT_TRUE(scope.has_given_up());
}

// The write buffer has an insert hint for each channel's rows, which range deletions must not use.
TEST_F(RocksMessages, RowsAndPurgesInOneWriteBufferDoNotInterfere) {
  constexpr std::int64_t kRows = 200;
  constexpr std::int64_t kKept = 3;

  for (std::int64_t id = kKept; id <= kRows; ++id) {
    const ChannelWrites writes{
        .channel = "c", .rows = {row_at(MessageId{id})}, .purge_before = MessageId{id + 1 - kKept}};
    must(run_to_end(loop_, store_->apply({&writes, 1})));
  }

  const std::vector<Row> kept = {row_at(MessageId{kRows}), row_at(MessageId{kRows - 1}),
                                 row_at(MessageId{kRows - 2})};
  EXPECT_EQ(must(run_to_end(loop_, store_->read("c", {.limit = kRows}))).rows, kept);
  reopen();
  EXPECT_EQ(must(run_to_end(loop_, store_->read("c", {.limit = kRows}))).rows, kept);
}

TEST_F(RocksMessages, OneChannelInOneFileIsSplitEvenly) {
  constexpr int kParts = 3;
  constexpr int kRowsEach = 100;

  std::independent_bits_engine<std::mt19937, 8, unsigned> noise(1);
  ChannelWrites writes{.channel = "c"};
  for (int row = 0; row < kParts * kRowsEach; ++row) {
    std::string incompressible(90 << 10, ' ');
    std::ranges::generate(incompressible, std::ref(noise));
    writes.rows.push_back(row_at(MessageId{std::int64_t{row} * row * row}, incompressible));
  }
  must(run_to_end(loop_, store_->apply({&writes, 1})));
  ASSERT_TRUE(database_->raw().Flush({}, database_->table(Table::kMessages)).ok());

  const std::vector<ScanRange> ranges = must(run_to_end(loop_, store_->split(kParts)));
  ASSERT_EQ(ranges.size(), kParts);

  std::size_t total = 0;
  for (const ScanRange& range : ranges) {
    ScanPage page = must(run_to_end(loop_, store_->scan(range, writes.rows.size())));
    if (page.writes.empty()) {  // The first range begins with the side records.
      page = must(run_to_end(loop_, store_->scan(page.rest.value(), writes.rows.size())));
    }
    EXPECT_NEAR(page.writes.at(0).rows.size(), kRowsEach, 20);
    total += page.writes.at(0).rows.size();
  }
  EXPECT_EQ(total, writes.rows.size());
}

TEST_F(RocksMessages, AStoreThatLostItsFilesIsNotRecreated) {
  store_.reset();
  database_.reset();
  std::filesystem::remove_all(folder_.path() / "rocksdb");

  EXPECT_THAT(Database::open(folder_.path(), clock_),
              FailsWith(Code::kUnavailable, "does not exist"));
}

// Users' stores hold these bytes. If this test has to change, the format version must rise.
TEST(MessageFormat, MatchesItsSpecification) {
  const auto hex = [](const std::string& bytes) { return rocksdb::Slice(bytes).ToString(true); };

  Row row = row_at(MessageId{-2}, "hi");
  EXPECT_EQ(hex(rocks::row_key("c", row.message.id)), "63008000000000000001");
  EXPECT_EQ(hex(rocks::encode_row(row)), "00000275316869");
  EXPECT_EQ(hex(rocks::encode_row(row.deleted_at(Version{5}))),
            "028000000000000005017E81A1FF146794DD00");

  row.message.version = Version{5};
  row.message.edited_at = from_unix_ms(3);
  row.message.reply_to = MessageId{1};
  row.message.metadata = "{}";
  EXPECT_EQ(hex(rocks::encode_row(row)),
            "018000000000000005"
            "0E"
            "06"
            "8000000000000001"
            "027B7D"
            "0275316869");
}

}  // namespace
}  // namespace levee::messages
