#include "messages/import/bulk_loader.h"

#include <random>

#include "engines/rocksdb/database.h"
#include "engines/rocksdb/messages/message_store.h"
#include "messages/chat/summaries.h"
#include "messages/chat/summary_planner.h"
#include "messages/testing/conformance.h"

namespace levee::messages {
namespace {

class BulkLoad : public ::testing::Test {
 protected:
  // Newest first, from `newest` down to `oldest`.
  static ChannelWrites span_of(std::string channel, std::int64_t oldest, std::int64_t newest) {
    ChannelWrites writes{.channel = std::move(channel)};
    for (std::int64_t id = newest; id >= oldest; --id) {
      writes.rows.push_back(row_at(MessageId{id}));
    }
    return writes;
  }

  std::vector<Row> rows_in(LiveStore& store, const std::string& channel, MessageId oldest) {
    const RowQuery query{.oldest = oldest, .limit = 1000, .with_markers = true};
    return must(run_to_end(loop_, store.read(channel, query))).rows;
  }

  TemporaryFolder folder_;
  ManualClock clock_;
  Loop loop_;
  std::shared_ptr<rocks::Database> database_ = must(rocks::Database::open(folder_.path(), clock_));
  std::unique_ptr<MessageStore> store_ = must(rocks::open_message_store(database_));
};

TEST_F(BulkLoad, ReadsAsAPlainStoreWhateverTheOrderOfTheWrites) {
  const TemporaryFolder other;
  const auto plain =
      must(rocks::open_message_store(must(rocks::Database::open(other.path(), clock_))));
  BulkLoader loader(*store_, /*run_bytes=*/8 << 10);

  std::mt19937 random(1);
  std::map<std::string, std::int64_t> newest;
  for (int step = 0; step < 400; ++step) {
    const std::string channel = std::to_string(random() % 5);
    const std::int64_t back = random() % 8 == 0 ? 5 : 0;
    const std::int64_t oldest = newest[channel] + 1 - back;
    newest[channel] += 1 + random() % 6;

    ChannelWrites writes = span_of(channel, oldest, newest[channel]);
    if (random() % 8 == 0) {
      writes.rows.back() = writes.rows.back().deleted_at(Version{1000 + step});
    }
    if (random() % 16 == 0) {
      writes.purge_before = MessageId{oldest - 20};
    }
    must(run_to_end(loop_, loader.apply({&writes, 1})));
    must(run_to_end(loop_, plain->apply({&writes, 1})));

    if (random() % 4 == 0) {
      const std::string asked = std::to_string(random() % 5);
      const MessageId from{newest[asked] + 2 - static_cast<std::int64_t>(random() % 6)};
      ASSERT_EQ(rows_in(loader, asked, from), rows_in(*plain, asked, from)) << "step " << step;
    }
  }

  must(run_to_end(loop_, loader.flush()));
  for (const auto& [channel, id] : newest) {
    EXPECT_EQ(rows_in(*store_, channel, kBeforeAll), rows_in(*plain, channel, kBeforeAll));
  }
}

TEST_F(BulkLoad, RepliesAreBufferedAndCountedOnceWhenTheImportIsRepeated) {
  constexpr MessageId kParent{1};
  Sequence sequence(clock_);
  const auto import_thread = [&](BulkLoader& loader) {
    for (std::int64_t first = 1; first <= 21; first += 10) {
      ChannelWrites writes = span_of("a", first, first + 9);
      for (Row& row : writes.rows) {
        row.message.reply_to = row.message.id == kParent ? std::nullopt : std::optional(kParent);
      }

      VersionSource versions{sequence, 0, must(run_to_end(loop_, loader.high_water("a")))};
      must(run_to_end(loop_, plan_imported_lists(loader, versions, writes)));
      record_import(versions, writes);
      must(run_to_end(loop_, loader.apply({&writes, 1})));
    }
  };

  BulkLoader cut_short(*store_);
  import_thread(cut_short);
  EXPECT_TRUE(rows_in(*store_, "a", kBeforeAll).empty());

  BulkLoader repeated(*store_);
  import_thread(repeated);
  must(run_to_end(loop_, repeated.flush()));

  const RowSlice slice = must(run_to_end(loop_, read_summarised(*store_, "a", {.limit = 100})));
  ASSERT_EQ(slice.rows.size(), 30);
  EXPECT_EQ(slice.rows.back().message.summary.reply_count, 29);
  EXPECT_EQ(must(run_to_end(loop_, store_->read_changes("a", kBeforeAll, 100))).size(), 6);
}

TEST_F(BulkLoad, ChannelsInOrderGoStraightToTheLastLevel) {
  constexpr std::int64_t kRowsInRun = 30'000;
  constexpr std::int64_t kRowsInWrite = 700;
  BulkLoader loader(*store_, kRowsInRun * row_at(MessageId{1}).message.size_bytes());

  // Each run fills up partway through a channel.
  for (char name = 'a'; name <= 'l'; ++name) {
    for (std::int64_t first = 0; first < 10 * kRowsInWrite; first += kRowsInWrite) {
      const ChannelWrites writes = span_of({name}, first, first + kRowsInWrite - 1);
      must(run_to_end(loop_, loader.apply({&writes, 1})));
    }
  }
  must(run_to_end(loop_, loader.flush()));

  rocksdb::ColumnFamilyMetaData table;
  database_->raw().GetColumnFamilyMetaData(database_->table(rocks::Table::kMessages), &table);
  EXPECT_EQ(table.file_count, 4);
  EXPECT_EQ(table.levels.back().files.size(), 4);
}

TEST_F(BulkLoad, SoDoChannelsThatAreALittleOutOfOrder) {
  constexpr std::int64_t kRowsInRun = 30'000;
  constexpr std::int64_t kRowsInChannel = 1000;
  BulkLoader loader(*store_, kRowsInRun * row_at(MessageId{1}).message.size_bytes());

  // Each four channels come in reverse.
  for (int number = 0; number < 72; ++number) {
    const ChannelWrites writes = span_of(fmt::format("{:02}", number ^ 3), 1, kRowsInChannel);
    must(run_to_end(loop_, loader.apply({&writes, 1})));
  }
  must(run_to_end(loop_, loader.flush()));

  rocksdb::ColumnFamilyMetaData table;
  database_->raw().GetColumnFamilyMetaData(database_->table(rocks::Table::kMessages), &table);
  EXPECT_EQ(table.file_count, 3);
  EXPECT_EQ(table.levels.back().files.size(), 3);
}

TEST_F(BulkLoad, ALoadNeitherReplacesALaterEditNorIsReplacedByAnOlderRow) {
  const ChannelWrites original = span_of("a", 1, 25'000);
  const MessageId newest = original.rows[0].message.id;
  const MessageId next = original.rows[1].message.id;

  ChannelWrites loaded = original;
  loaded.rows[0].message.version = Version{30'000};
  must(run_to_end(loop_, store_->load({&loaded, 1})));

  const ChannelWrites deletion{.channel = "a",
                               .rows = {original.rows[1].deleted_at(Version{30'001})}};
  must(run_to_end(loop_, store_->apply({&deletion, 1})));
  must(run_to_end(loop_, store_->load({&original, 1})));

  const std::vector<Row> rows = rows_in(*store_, "a", next);
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].message.id, newest);
  EXPECT_EQ(rows[0], loaded.rows[0]);
  EXPECT_EQ(rows[1], deletion.rows[0]);
}

}  // namespace
}  // namespace levee::messages
