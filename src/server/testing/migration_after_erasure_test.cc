#include "base/testing/manual_clock.h"
#include "base/testing/support.h"
#include "messages/spaces.h"
#include "messages/testing/conformance.h"
#include "migration/copy/store_work.h"
#include "migration/repair/repairer.h"
#include "migration/repair/written_keys.h"
#include "stores/opener.h"

namespace levee::migration {
namespace {

using messages::ChannelWrites;
using messages::SideRecord;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

// A migration between two embedded stores, after the user "gone" was erased.
class MigrationAfterErasure : public ::testing::Test {
 protected:
  static messages::MessageId id(int counter) {
    const Time earlier = ManualClock::kStart - std::chrono::minutes(1);
    return messages::MessageId{number(messages::first_id_at(earlier)) + counter};
  }

  static SideRecord member(std::string_view user) {
    return {messages::member_key("c", user), id(1), ""};
  }

  static Task<Result<messages::PoliciesPtr>> policies() {
    const messages::Erasure erasure{
        id(5), {.user = messages::digest_of_user("gone")}, id(5), id(9)};
    co_return std::make_shared<const messages::Policies>(std::vector<messages::RetentionRule>(),
                                                         std::vector{erasure});
  }

  template <class T>
  T run(Task<T> task) {
    return run_to_end(loop_, std::move(task));
  }

  std::unique_ptr<Store> open(std::string_view name) {
    const std::string url = "rocksdb:" + (stores_.path() / name).string();
    return must(opener_.open_messages(must(opener_.resolve(url)), /*may_create=*/true));
  }

  void apply(Store& store, ChannelWrites writes) {
    writes.channel = "c";
    must(run(store.apply({&writes, 1})));
  }

  void run_scan(RangeWork& work) {
    for (std::optional<messages::ScanRange> rest : must(run(work.split(1)))) {
      while (rest) {
        rest = must(run(work.step(*rest, 100))).rest;
      }
    }
  }

  std::vector<SideRecord> members_in(Store& store) {
    return must(run(store.read_side({.list = messages::member_list("c"), .limit = 9}))).records;
  }

  bool differ(const ChannelWrites& writes) {
    return must(run(difference(*primary_, *secondary_, written_keys_of(writes), erasures_,
                               clock_.now(), clock_.now())))
        .has_value();
  }

  std::vector<v1::JournalEntry> entries(EntryKind kind) {
    return must(run(journal_.list({*primary_, route_->record.id(), kind})));
  }

  TemporaryFolder data_;
  TemporaryFolder stores_;
  ManualClock clock_;
  Metrics metrics_;
  Loop loop_;
  stores::Opener opener_{{.data = data_.path().string()}, clock_, metrics_};
  std::unique_ptr<Store> primary_ = open("old");
  std::unique_ptr<Store> secondary_ = open("new");
  StoreRoutePtr route_ = std::make_shared<const StoreRoute>(
      StoreRoute{.primary = primary_.get(), .secondary = secondary_.get()});

  ErasureFilter erasures_{policies};
  Journal journal_{clock_};
  Comparer comparer_{journal_, erasures_, clock_, metrics_};
  Repairer repairer_{journal_, erasures_, clock_, metrics_};
};

TEST_F(MigrationAfterErasure, WhatIsErasedIsNeitherCopiedNorMissed) {
  ChannelWrites erased{.channel = "c",
                       .rows = {messages::row_at(id(2))},
                       .nonces = {{{"gone", "n"}, id(2)}},
                       .side = {member("gone")}};
  erased.rows.front().message.author_id = "gone";
  const ChannelWrites kept{.channel = "c", .side = {member("u1")}};
  apply(*primary_, erased);
  apply(*primary_, kept);
  EXPECT_TRUE(differ(kept));

  run_scan(*copy_work(route_, erasures_));
  EXPECT_THAT(members_in(*secondary_), ElementsAre(member("u1")));
  EXPECT_THAT(must(run(secondary_->read("c", {}))).rows, IsEmpty());
  EXPECT_FALSE(differ(kept));
  EXPECT_FALSE(differ(erased));
}

TEST_F(MigrationAfterErasure, AComparisonDropsWhatAStoreFromBeforeTheErasureStillHas) {
  apply(*primary_, {.side = {member("u1")}});
  apply(*secondary_, {.side = {member("gone"), member("u1")}});

  run_scan(*verify_work(route_, erasures_, comparer_));
  EXPECT_THAT(members_in(*secondary_), ElementsAre(member("u1")));
  EXPECT_THAT(entries(EntryKind::kMismatches), IsEmpty());
}

TEST_F(MigrationAfterErasure, AMissingMarkerIsADifferenceAndAnOrphanIsNot) {
  ChannelWrites row{.channel = "c", .rows = {messages::row_at(id(2))}};
  row.rows.front().message.author_id = "gone";
  const ChannelWrites orphan{.channel = "c",
                             .side = {{messages::reaction_key("c", id(2), "+", "u1"), id(3), ""}}};
  apply(*secondary_, row);
  apply(*secondary_, orphan);
  EXPECT_TRUE(differ(orphan));

  apply(*primary_, {.rows = {row.rows.front().deleted_at(id(6))}});
  EXPECT_TRUE(differ(row));
  EXPECT_FALSE(differ(orphan));
}

TEST_F(MigrationAfterErasure, SettlingReplaysTheJournalAndLeavesNoKeyInIt) {
  const auto entry_for = [&](std::string_view user) {
    const ChannelWrites writes{.channel = "c", .side = {member(user)}};
    apply(*primary_, writes);
    v1::JournalEntry entry;
    *entry.add_channels() = written_keys_of(writes);
    return entry;
  };
  Journal earlier_run(clock_);
  must(run(earlier_run.record_intent(*route_, entry_for("crashed"))));
  journal_.abandon_slot(must(run(journal_.record_intent(*route_, entry_for("in doubt")))));
  journal_.free_slot(must(run(journal_.record_intent(*route_, entry_for("gone")))));
  must(run(journal_.record_missed(*route_, entry_for("missed"))));
  must(run(journal_.record_mismatch(*route_, entry_for("gone").channels(0))));

  must(run(repairer_.settle(*route_, {})));
  EXPECT_THAT(members_in(*secondary_),
              ElementsAre(member("crashed"), member("in doubt"), member("missed")));
  for (const EntryKind kind : {EntryKind::kIntents, EntryKind::kMissed, EntryKind::kMismatches}) {
    EXPECT_THAT(entries(kind), IsEmpty());
  }
}

TEST_F(MigrationAfterErasure, AnIntentFromAfterTheSlotsWereRetiredStays) {
  v1::JournalEntry entry;
  entry.add_channels()->set_channel("c");
  journal_.free_slot(must(run(journal_.record_intent(*route_, entry))));

  const std::size_t retired = must(run(journal_.retire_slots({})));
  must(run(journal_.record_intent(*route_, entry)));
  EXPECT_THAT(entries(EntryKind::kIntents), SizeIs(2));

  must(run(journal_.erase_intents(*primary_, route_->record.id(), retired)));
  EXPECT_THAT(entries(EntryKind::kIntents), SizeIs(1));
}

}  // namespace
}  // namespace levee::migration
