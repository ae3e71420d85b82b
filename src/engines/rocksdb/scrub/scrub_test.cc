#include "engines/rocksdb/scrub/scrub.h"

#include <fstream>
#include <future>
#include <random>
#include <set>

#include <rocksdb/snapshot.h>
#include <rocksdb/sst_file_writer.h>

#include "engines/rocksdb/backup/backup_set.h"
#include "engines/rocksdb/backup/frozen_database.h"
#include "engines/rocksdb/files/format_file.h"
#include "engines/rocksdb/messages/ingestion.h"
#include "engines/rocksdb/messages/message_format.h"
#include "engines/rocksdb/messages/message_store.h"
#include "engines/rocksdb/testing/planted_text.h"
#include "engines/rocksdb/testing/raw_records.h"
#include "messages/spaces.h"
#include "messages/testing/conformance.h"

namespace levee::rocks {
namespace {

using namespace std::chrono_literals;
using messages::ChannelWrites;
using messages::MessageId;
using messages::Row;
using messages::row_at;
using messages::Version;
using ::testing::Contains;
using ::testing::EndsWith;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

// Every planted text that must go holds the first, and every one that must stay the second.
constexpr const char* kDoomed = "doomed-7f3a";
constexpr const char* kControl = "control-91c4";

Row marker_at(std::int64_t id, std::int64_t version) {
  return row_at(MessageId{id}).deleted_at(Version{version});
}

class Scrub : public ::testing::Test {
 protected:
  Scrub() { reopen(); }

  void reopen() {
    store_.reset();
    database_.reset();
    database_ = must(Database::open(folder_.path(), clock_));
    store_ = must(open_message_store(database_));
  }

  void apply(const ChannelWrites& writes) { must(run_to_end(loop_, store_->apply({&writes, 1}))); }
  void drop(const ChannelWrites& writes) { must(run_to_end(loop_, store_->drop({&writes, 1}))); }
  std::uint64_t run_scrub() { return must(scrub(*database_, clock_.now())); }
  std::vector<std::string> holding(std::string_view text) {
    return files_holding(folder_.path(), text);
  }

  // Gives the channel a file of its own on the last level, with the IDs 3, 2 and 1.
  void ingest(const std::string& channel, const std::string& text_of_2) {
    const ChannelWrites writes{.channel = channel,
                               .rows = {row_at(MessageId{3}, kControl),
                                        row_at(MessageId{2}, text_of_2), row_at(MessageId{1})}};
    ASSERT_TRUE(ingest_rows(*database_, {&writes, 1}));
  }

  void compact_all() {
    rocksdb::CompactRangeOptions options;
    options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForce;
    for (rocksdb::ColumnFamilyHandle* const table : database_->tables()) {
      ASSERT_TRUE(database_->raw().CompactRange(options, table, nullptr, nullptr).ok());
    }
  }

  void erase_job(const std::string& key) {
    rocksdb::WriteBatch batch;
    batch.Delete(database_->table(Table::kQueue), key);
    must(database_->write(batch));
  }

  std::set<std::string> message_files() {
    rocksdb::ColumnFamilyMetaData table;
    database_->raw().GetColumnFamilyMetaData(database_->table(Table::kMessages), &table);

    std::set<std::string> names;
    for (const rocksdb::LevelMetaData& level : table.levels) {
      for (const rocksdb::SstFileMetaData& file : level.files) {
        names.insert(file.name);
      }
    }
    return names;
  }

  std::size_t count_still_in_use(const std::set<std::string>& files) {
    return std::ranges::count_if(message_files(),
                                 [&](const std::string& name) { return files.contains(name); });
  }

  // Starts a scrub, which must not end before `release` has been called.
  void scrub_while_held(const std::function<void()>& release) {
    auto scrubbing = std::async(std::launch::async, [this] { return run_scrub(); });
    EXPECT_EQ(scrubbing.wait_for(400ms), std::future_status::timeout);
    release();
    scrubbing.get();
  }

  void expect_scrubbed() {
    EXPECT_THAT(holding(kDoomed), IsEmpty());
    EXPECT_THAT(holding(kControl), Contains(EndsWith(".sst")));
  }

  TemporaryFolder folder_;
  ManualClock clock_;
  Loop loop_;
  std::shared_ptr<Database> database_;
  std::unique_ptr<messages::MessageStore> store_;
};

// The parameter says whether the text is on the last level when it dies, or still in the log.
class ScrubOfEveryKind : public Scrub, public ::testing::WithParamInterface<bool> {};

INSTANTIATE_TEST_SUITE_P(RocksDb, ScrubOfEveryKind, ::testing::Bool());

TEST_P(ScrubOfEveryKind, LeavesDeadTextInNoFile) {
  const auto planted = [](std::string_view kind) { return fmt::format("{} {}", kDoomed, kind); };
  const MessageId now = messages::first_id_at(clock_.now());
  const ChannelWrites to_drop{.channel = "c",
                              .nonces = {{{planted("author"), "n"}, now}},
                              .side = {{messages::membership_key(planted("user"), "c"), now, ""}}};

  apply({.channel = "c",
         .rows = {row_at(MessageId{1}, planted("deleted")), row_at(MessageId{2}, planted("edited")),
                  row_at(MessageId{3}, kControl)},
         .nonces = {{{"u1", planted("nonce")}, messages::first_id_at(clock_.now() - 1h)}},
         .side = {{messages::metadata_key("c"), Version{1}, planted("topic")}}});
  apply({.channel = "purged", .rows = {row_at(MessageId{1}, planted("purged"))}});
  apply(to_drop);
  must(put_value(*database_, planted("job"), planted("payload")));
  must(put_value(*database_, "replaced", planted("result")));
  if (GetParam()) {
    compact_all();
    EXPECT_THAT(holding(planted("user")), Contains(StartsWith("MANIFEST")));
  }

  Row edited = row_at(MessageId{2}, "new text");
  edited.message.version = Version{5};
  apply({.channel = "c",
         .rows = {marker_at(1, 4), edited},
         .side = {{messages::metadata_key("c"), Version{2}, "{}"}}});
  apply({.channel = "purged", .purge_before = MessageId{2}});
  drop(to_drop);
  erase_job(planted("job"));
  must(put_value(*database_, "replaced", "new result"));
  clock_.advance(61min);

  for (const char* kind : {"deleted", "edited", "purged", "topic", "nonce", "author", "user", "job",
                           "payload", "result"}) {
    EXPECT_THAT(holding(planted(kind)), Contains(EndsWith(GetParam() ? ".sst" : ".log"))) << kind;
  }
  EXPECT_GT(run_scrub(), 0);
  expect_scrubbed();

  reopen();
  EXPECT_EQ(must(run_to_end(loop_, store_->read("c", {.limit = 9, .with_markers = true}))).rows,
            (std::vector{row_at(MessageId{3}, kControl), edited, marker_at(1, 4)}));
  EXPECT_EQ(value_of(*database_, "replaced"), "new result");
  EXPECT_EQ(must(last_scrub(*database_)), clock_.now());
}

TEST_F(Scrub, RewritesOnlyTheFilesThatNeedIt) {
  for (const char* channel : {"a", "b", "c", "d", "e", "f", "g"}) {
    ingest(channel, std::string_view("aceg").contains(channel) ? kDoomed : "kept");
  }
  const std::set<std::string> before = message_files();
  ASSERT_EQ(before.size(), 7);

  apply({.channel = "a", .rows = {marker_at(2, 4)}});
  apply({.channel = "b", .rows = {row_at(MessageId{5})}});
  apply({.channel = "c", .purge_before = MessageId{3}});
  apply({.channel = "e", .purge_before = MessageId{3}});
  apply({.channel = "g", .rows = {marker_at(2, 4)}});
  run_scrub();

  expect_scrubbed();
  EXPECT_EQ(count_still_in_use(before), 3);
  EXPECT_EQ(run_scrub(), 0);
}

TEST_F(Scrub, SplitsAFileThatLiesOverManyOthers) {
  for (const char* channel : {"a", "b", "c"}) {
    ingest(channel, channel[0] == 'b' ? "kept" : kDoomed);
  }
  const std::set<std::string> before = message_files();

  const std::vector<ChannelWrites> markers = {{.channel = "a", .rows = {marker_at(2, 4)}},
                                              {.channel = "c", .rows = {marker_at(2, 4)}}};
  ASSERT_TRUE(ingest_rows(*database_, markers));
  run_scrub();

  expect_scrubbed();
  EXPECT_EQ(count_still_in_use(before), 1);
}

TEST_F(Scrub, RemovesRowsThatLandAfterTheirMarkerOrPurge) {
  apply({.channel = "c", .rows = {marker_at(1, 3), row_at(MessageId{2}, kControl)}});
  apply({.channel = "purged", .purge_before = MessageId{2}});
  run_scrub();

  apply({.channel = "c", .rows = {row_at(MessageId{1}, kDoomed)}});
  run_scrub();
  expect_scrubbed();

  apply({.channel = "purged", .rows = {row_at(MessageId{1}, kDoomed)}});
  drop({.channel = "purged", .purge_before = MessageId{2}});
  run_scrub();
  expect_scrubbed();
}

TEST_F(Scrub, ClearsWhatAnOlderLeveeLeft) {
  const TemporaryFolder scratch;
  const auto ingest_unmarked = [&](const std::string& channel, const Row& row) {
    const std::string path = scratch.path() / "old.sst";
    rocksdb::SstFileWriter file({}, rocksdb::Options());
    ASSERT_TRUE(file.Open(path).ok());
    ASSERT_TRUE(file.Merge(row_key(channel, row.message.id), encode_row(row)).ok());
    ASSERT_TRUE(file.Finish().ok());
    ASSERT_TRUE(
        database_->raw().IngestExternalFile(database_->table(Table::kMessages), {path}, {}).ok());
  };
  ingest_unmarked("settled", row_at(MessageId{1}, kControl));
  const std::set<std::string> settled = message_files();
  ingest_unmarked("c", row_at(MessageId{1}, kDoomed));
  ingest_unmarked("c", marker_at(1, 2));
  std::ofstream(folder_.path() / kDatabaseFolder / "LOG.old.1") << kDoomed;

  reopen();
  run_scrub();

  expect_scrubbed();
  EXPECT_EQ(count_still_in_use(settled), 1);
}

TEST_F(Scrub, OutlastsASnapshotThatSeesTheText) {
  ingest("c", "kept");
  must(put_value(*database_, "job", kDoomed));
  auto snapshot = std::make_unique<rocksdb::ManagedSnapshot>(&database_->raw());
  must(put_value(*database_, "job", "replaced"));
  compact_all();

  scrub_while_held([&] { snapshot.reset(); });
  expect_scrubbed();
}

TEST_F(Scrub, OutlastsABackupAndLeavesItWhole) {
  ingest("c", kDoomed);
  apply({.channel = "c", .rows = {marker_at(2, 4)}});
  auto views = must(freeze_together({&database_, 1}));

  const TemporaryFolder backups;
  BackupSet backup_set = must(BackupSet::open(backups.path()));
  scrub_while_held([&] {
    must(backup_set.add(*views.front(), "", [](auto) { return true; }));
    views.clear();
  });
  expect_scrubbed();

  const TemporaryFolder restored;
  must(backup_set.restore(1, restored.path(), kFormatVersion));
  EXPECT_THAT(files_holding(restored.path(), kDoomed), Not(IsEmpty()));
  must(scrub(*must(Database::open(restored.path(), clock_)), clock_.now()));
  EXPECT_THAT(files_holding(restored.path(), kDoomed), IsEmpty());
  EXPECT_THAT(files_holding(restored.path(), kControl), Not(IsEmpty()));
}

TEST_F(Scrub, AStoppedOneIsNotNoted) {
  const auto views = must(freeze_together({&database_, 1}));
  std::stop_source stop;
  stop.request_stop();

  EXPECT_THAT(scrub(*database_, clock_.now(), stop.get_token()),
              FailsWith(Code::kUnavailable, "stopped"));
  EXPECT_EQ(must(last_scrub(*database_)), std::nullopt);
}

// Small buffers and files fill several levels, and keep background compactions busy.
TEST_F(Scrub, EndsAndMissesNothingWhileWritesGoOn) {
  constexpr int kJobs = 2000;
  ASSERT_TRUE(
      database_->raw()
          .SetOptions(database_->table(Table::kQueue), {{"max_bytes_for_level_base", "16384"},
                                                        {"max_bytes_for_level_multiplier", "3"},
                                                        {"target_file_size_base", "16384"},
                                                        {"arena_block_size", "8192"},
                                                        {"write_buffer_size", "65536"}})
          .ok());

  std::mt19937_64 random(1);
  const auto write_jobs = [&](int first, int step, std::string_view text) {
    rocksdb::WriteBatch batch;
    for (int job = first; job < kJobs; job += step) {
      batch.Put(database_->table(Table::kQueue), std::to_string(job),
                fmt::format("{} {} {} {}", text, random(), random(), random()));
    }
    must(database_->write(batch));
  };
  for (int first = 0; first < 8; ++first) {
    write_jobs(first, 8, first % 2 == 0 ? kDoomed : kControl);
    database_->try_flush();
  }
  write_jobs(0, 2, "replaced");

  {
    const std::jthread writer([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        const rocksdb::ManagedSnapshot snapshot(&database_->raw());
        write_jobs(static_cast<int>(random() % 10) * 2, 20, "replaced again");
        std::this_thread::sleep_for(2ms);
      }
    });
    run_scrub();
  }

  expect_scrubbed();
  EXPECT_THAT(value_of(*database_, "1"), StartsWith(kControl));
}

}  // namespace
}  // namespace levee::rocks
