// Users' databases hold these bytes. If a record has gained a field, add a step in upgrade.cc and a
// check of the new bytes. Keep the old check as EXPECT_FALSE: those bytes must still be read,
// though they are no longer written. Any other change needs a step that rewrites the records.

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "kv/codec.h"
#include "queue/directory/assignment.h"
#include "queue/directory/directory.h"
#include "queue/directory/identity.h"
#include "queue/directory/load.h"
#include "queue/storage/dirty_log.h"
#include "queue/storage/keys.h"
#include "queue/storage/wake_log.h"

namespace levee::queue {
namespace {

std::string from_hex(const std::string& hex) {
  return absl::HexStringToBytes(absl::StrReplaceAll(hex, {{" ", ""}}));
}

// Returns whether today's code also writes exactly those bytes.
template <class Record>
bool reads_and_writes(const Record& record, const std::string& hex) {
  const std::optional<Record> read = kv::try_decode<Record>(from_hex(hex));
  EXPECT_EQ(read.transform(kv::encode<Record>), kv::encode(record)) << "can't read " << hex;
  return kv::encode(record) == from_hex(hex);
}

constexpr Time at_micros(int microseconds) {
  return Time(Duration(microseconds));
}

const std::string kTwoAsDouble = " 808080808080808040 ";
const FunctionPath kPinnedPath{"a", "e", "f"};

TEST(PinnedBytes, AJob) {
  JobRecord job{
      .environment = "e",
      .function = "f",
      .key = "k",
      .id_is_chosen = true,
      .priority = 9,
      .max_attempts = 300,
      .enqueued_at = at_micros(1),
      .stage = Stage::kDead,
      .attempt = 3,
      .due = at_micros(-2),
      .arrival = 5,
      .has_started = true,
      .is_counted_as_delayed = false,
      .lease = 6,
      .timer = {at_micros(4), 7},
      .last_error = "x",
      .payload_is_binary = true,
      .payload_bytes = 2,
      .small_payload = "pq",
  };
  const std::string hex =
      " 0165 0166 016b 01 09 01ac02 02 02 03 03 05 01 00 06 020807 0178 01 02 027071 ";
  EXPECT_FALSE(reads_and_writes(job, "13" + hex));
  EXPECT_TRUE(reads_and_writes(job, "14" + hex + "00"));

  job.message = JobMessage{.channel = "c", .ids = {1, 2}, .is_deletion = true, .version = 3};
  EXPECT_TRUE(reads_and_writes(job, "14" + hex + "01 04 0163 020102 01 03"));

  // An outbox that a release has left relies on this to recognise its jobs in the queue.
  EXPECT_EQ(JobMessage{.version = 3}.job_id_prefix(), "m3-2d06800538d394c2-");

  const std::vector stages = {Stage::kWaiting, Stage::kLeased, Stage::kDead, Stage::kCompleted,
                              Stage::kCancelled};
  EXPECT_TRUE(reads_and_writes(stages, "05 00 01 02 03 04"));
}

// An outbox stores these, in the message store.
TEST(PinnedBytes, ANewJob) {
  const NewJob job{kPinnedPath, "k", "i", {"p", true}, at_micros(1), Duration(2), 3, 5};
  EXPECT_TRUE(reads_and_writes(job, "09 03016101650166 016b 0169 02017001 0102 04 03 0105 00"));
}

TEST(PinnedBytes, TheIndexesOfJobs) {
  const KeyQueueRecord queue{{{1, at_micros(1), 3}}, 4, {2, at_micros(3), at_micros(4)}, Turn{}};
  const std::string queue_hex = "04 01 03010203 04 03" + kTwoAsDouble + "0608 01 020000";
  EXPECT_TRUE(reads_and_writes(queue, queue_hex));

  const FunctionRecord function{
      .waiting = 1,
      .leased = 2,
      .dead = 3,
      .bundles_opened = 4,
      .last_arrival = at_micros(3),
      .pointer = PointerPosition{7, at_micros(4)},
      .unkeyed = queue,
      .round_robin = {1, KeyTurn{{at_micros(1), 3}, "k"}, 4, {"n"}, true},
      .turn_limits = {.concurrency = 5},
      .review_from = "r",
  };
  EXPECT_TRUE(reads_and_writes(function, "0b 01 02 03 03000000 04 06 01020708" + queue_hex +
                                             "05 01 0102020203016b 04 01016e 01 02010500 010172"));

  EXPECT_TRUE(reads_and_writes(Bundle{{"i", 2}, {"j", 3}}, "02 02016902 02016a03"));
  reads_and_writes(TimerRecord{{{"a", "i"}}, {{kPinnedPath, "k"}}},
                   "02 01 0201610169 01 02 03016101650166 016b");
  EXPECT_TRUE(reads_and_writes(TimerRecord{{{"a", "i"}}, {}, TimerKind::kCleanUp, 7},
                               "04 01 0201610169 00 01 07"));
  EXPECT_TRUE(reads_and_writes(AccountJobCounts{1, 2}, "02 01 02"));
}

TEST(PinnedBytes, Settings) {
  const FunctionSettings settings{
      .weight = 2,
      .limits = {1, RateLimit{2, Duration(2), 3}},
      .key_limits = {.concurrency = 5},
      .max_attempts = 6,
      .backoff = Backoff{Duration(1), Duration(2), 2, 0},
      .paused = true,
  };
  const std::string hex = "06 01" + kTwoAsDouble + "02 0101 0103020403 02 0105 00 0106 01 040204" +
                          kTwoAsDouble + "00 01";
  EXPECT_TRUE(reads_and_writes(settings, hex));
  EXPECT_TRUE(reads_and_writes(FunctionDefaults{settings, false}, "02" + hex + "00"));
  EXPECT_TRUE(reads_and_writes(EnvironmentSettings{2}, "01 01" + kTwoAsDouble));
}

TEST(PinnedBytes, AccountsAndWhereTheyAre) {
  const AccountRecord account{Ownership::kCopyingIn, 1, {2, 3, true}, 5, "c", 6, {7, 8, 9}};
  EXPECT_TRUE(
      reads_and_writes(account, "07 04 01 03 01" + kTwoAsDouble + "0103 01 05 010163 06 03070809"));

  EXPECT_TRUE(reads_and_writes(DirtyLogPage{{"k"}, 2}, "02 01016b 02"));
  EXPECT_TRUE(reads_and_writes(DirectoryEntry{1, 2, 3, at_micros(2)}, "04 01 0102 03 04"));
  EXPECT_TRUE(reads_and_writes(AccountCountRecord{1, 3}, "02 01 03"));
  EXPECT_TRUE(reads_and_writes(Move{"a", 1, 2, 3}, "04 0161 01 02 03"));
  EXPECT_TRUE(reads_and_writes(ShardRecord{2, "t", "p", true}, "04 02 0174 0170 01"));
  EXPECT_TRUE(
      reads_and_writes(Identity{1, "t", 3, Identity::State::kRetired, 4}, "05 01 0174 03 02 04"));
}

TEST(PinnedBytes, WhatServersTellEachOther) {
  EXPECT_TRUE(reads_and_writes(LoadReport{1, 3, at_micros(2), 0, {{"a", 2}}},
                               "05 01 03 04 00 01 020161" + kTwoAsDouble));

  const WakeNotice notice{
      7, true, {{"p", kPinnedPath, at_micros(1), 5}}, {"a"}, {{3, at_micros(2)}}};
  EXPECT_TRUE(
      reads_and_writes(notice, "06 07 01 01 04 0170 03016101650166 02 05 010161 01 02 03 0104 00"));
  EXPECT_TRUE(kv::try_decode<ReadyHint>(from_hex("0301700301610165016602")));

  EXPECT_TRUE(reads_and_writes(Assignment{7, 6, {{1, "a", false, {2, 3}}}},
                               "03 07 06 01 04 01 0161 00 020203"));
  EXPECT_TRUE(reads_and_writes(Heartbeat{4, {{3, 2}}}, "02 04 01 02 03" + kTwoAsDouble));
}

TEST(PinnedBytes, Keys) {
  using namespace std::string_literals;
  const std::string one = from_hex("8000000000000001");
  const std::string two = from_hex("8000000000000002");
  const std::string path = "e\0f\0"s;

  EXPECT_EQ(keys::format(), "nf");
  EXPECT_EQ(keys::account("a"), "oa");
  EXPECT_EQ(keys::member(1, "a"), "ds" + one + "a");
  EXPECT_EQ(keys::pointer({{1, at_micros(2)}, kPinnedPath}), "p" + one + two + "a\0"s + path);
  EXPECT_EQ(keys::job({"a", "i"}), "aa\0ji"s);
  EXPECT_EQ(keys::payload_chunk({"a", "i"}, 1), "aa\0pi\0\x01"s);
  EXPECT_EQ(keys::function(kPinnedPath), "aa\0f"s + path);
  EXPECT_EQ(keys::key_queue(kPinnedPath, "k"), "aa\0l"s + path + "k");
  EXPECT_EQ(keys::key_turn(kPinnedPath, {at_micros(1), 2}), "aa\0r"s + path + one + two);
  EXPECT_EQ(keys::bundle(keys::bundles(kPinnedPath, "k"), {3, at_micros(1), 2}),
            "aa\0b"s + path + "k\0\x03"s + one + two);
}

}  // namespace
}  // namespace levee::queue
