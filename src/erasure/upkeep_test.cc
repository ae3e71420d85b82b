// The removal of what has expired, and the dry run that foretells it, on each engine.

#include "erasure/upkeep.h"

#include <atomic>
#include <thread>

#include "erasure/dry_run.h"
#include "messages/spaces.h"
#include "messages/testing/conformance.h"
#include "messages/testing/forwarding_store.h"

namespace levee::messages {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using ::testing::SizeIs;

const RetentionScope kAccountA{RetentionScope::Kind::kAccount, "a"};
const RetentionScope kChannelOwn{RetentionScope::Kind::kChannel, "a/own"};

// Runs the upkeep of a node that owns every channel but "a/far".
class RunningUpkeep final : public erasure::Deployment {
 public:
  RunningUpkeep(Service& service, MessageStore& store, Loop& loop, ManualClock& clock,
                Duration scrub_within = 8s)
      : store_(&store, [](const MessageStore*) {}), clock_(clock) {
    scope_.spawn(loop, erasure::keep_removing_dead_records({service, *this, clock, scrub_within},
                                                           scope_.token()));
  }
  ~RunningUpkeep() override { scope_.stop(); }

  void take_far_channel() { owns_all_ = true; }

  void pass_time_until(const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + 60s;
    while (!condition()) {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline) << "the condition never held";
      clock_.advance(100ms);
      std::this_thread::sleep_for(1ms);
    }
  }

  bool owns(std::string_view channel) const override { return owns_all_ || channel != "a/far"; }
  Task<Result<erasure::Stores>> stores() override { co_return erasure::Stores{.all = {store_}}; }

  // Only erasures use the rest.
  Task<Result<Erased>> erase(std::string_view /*channel*/, Erase /*write*/) override {
    std::abort();
  }
  Task<Result<v1::ErasureStep>> erase_jobs(v1::EraseJobsRequest /*request*/) override {
    std::abort();
  }
  Task<Result<v1::ErasureStep>> scrub_files(v1::ScrubFilesRequest /*request*/) override {
    std::abort();
  }
  Task<Result<bool>> erase_from_index(const Erasure& /*erasure*/,
                                      std::string& /*cursor*/) override {
    std::abort();
  }
  Task<Result<>> settle_migration() override { std::abort(); }
  std::optional<Time> in_doubt_until(Time /*time*/) const override { std::abort(); }

 private:
  const std::shared_ptr<MessageStore> store_;
  ManualClock& clock_;
  std::atomic<bool> owns_all_ = false;
  Scope scope_;
};

TEST_P(MessageStoreConformance, WhatExpiresIsPurgedWithAllThatHangsOnIt) {
  const MessageId old_id = id_ago(days(20));
  for (const char* channel : {"a/c", "a/far", "a/own", "b/c"}) {
    apply({.channel = channel, .rows = {row_at(old_id), row_at(id_ago(days(1)))}});
  }
  apply({.channel = "a/young", .rows = {row_at(id_ago(days(1)))}});
  must(run(service_->write("a/c", React{old_id, "up", "ann"})));
  set_retention({kAccountA, 30});
  set_retention({kChannelOwn, 100});

  const SideKey reaction = reaction_key("a/c", old_id, "up", "ann");
  const auto has_reaction = [&] {
    return must(run(store_->find_side({&reaction, 1}))).front().has_value();
  };
  ASSERT_TRUE(has_reaction());

  RunningUpkeep upkeep(*service_, *store_, loops_->at(0), clock_);
  clock_.advance(days(11));
  upkeep.pass_time_until([&] { return read_all("a/c").size() == 1 && !has_reaction(); });

  for (const char* channel : {"a/far", "a/own", "b/c"}) {
    EXPECT_THAT(read_all(channel), SizeIs(2)) << channel;
  }
  EXPECT_EQ(must(run(store_->purged_before("a/young"))), kBeforeAll);
}

TEST_P(MessageStoreConformance, TheFirstSweepComesMinutesAfterAStart) {
  const MessageId old_id = id_ago(days(20));
  apply({.channel = "a/c", .rows = {row_at(old_id), row_at(id_ago(days(1)))}});
  must(run(service_->write("a/c", React{old_id, "up", "ann"})));
  set_retention({kAccountA, 10});
  const SideKey reaction = reaction_key("a/c", old_id, "up", "ann");

  const Time started = clock_.now();
  RunningUpkeep upkeep(*service_, *store_, loops_->at(0), clock_, days(7));
  upkeep.pass_time_until([&] { return read_all("a/c").size() == 1; });

  clock_.advance(5min);
  upkeep.pass_time_until([&] { return !must(run(store_->find_side({&reaction, 1}))).front(); });
  EXPECT_LT(clock_.now() - started, 1h);
}

class StoreWhoseFirstReadFails final : public ForwardingStore {
 public:
  using ForwardingStore::ForwardingStore;

  Task<Result<RowSlice>> read(std::string_view channel, RowQuery query) override {
    if (!has_failed.exchange(true)) {
      co_return fail(Code::kUnavailable, "the store is down");
    }
    co_return co_await ForwardingStore::read(channel, query);
  }

  std::atomic<bool> has_failed = false;
};

TEST_P(MessageStoreConformance, APurgeThatFailsIsSoonTriedAgain) {
  apply({.channel = "a/c", .rows = {row_at(id_ago(days(20))), row_at(id_ago(days(1)))}});
  set_retention({kAccountA, 10});
  StoreWhoseFirstReadFails store(*store_);
  Service service(store, *loops_, clock_, metrics_, {.read_spacing = 0s});

  const Time started = clock_.now();
  {
    RunningUpkeep upkeep(service, *store_, loops_->at(0), clock_, days(7));
    upkeep.pass_time_until([&] { return store.has_failed.load(); });
    clock_.advance(1min);
    upkeep.pass_time_until([&] { return read_all("a/c").size() == 1; });
  }
  EXPECT_LT(clock_.now() - started, 1h);
  loops_->stop();
}

TEST_P(MessageStoreConformance, AClearedRuleStaysUntilEveryOwnerHasPurged) {
  for (const char* channel : {"a/c", "a/far", "a/own"}) {
    apply({.channel = channel, .rows = {row_at(id_ago(days(20))), row_at(id_ago(days(1)))}});
  }
  const RetentionScope unused{RetentionScope::Kind::kAccount, "z"};
  set_retention({kChannelOwn, 100});
  for (const RetentionScope& scope : {kAccountA, unused}) {
    set_retention({scope, 10});
    set_retention({scope, std::nullopt});
  }
  const auto has_rule = [&](const RetentionScope& scope) {
    return must(run(service_->policies()))->find_rule(scope) != nullptr;
  };

  // Rules are applied in order, so the second one's removal shows that the first has had its turn.
  RunningUpkeep upkeep(*service_, *store_, loops_->at(0), clock_);
  upkeep.pass_time_until([&] { return !has_rule(unused); });
  EXPECT_TRUE(has_rule(kAccountA));

  upkeep.take_far_channel();
  upkeep.pass_time_until([&] { return !has_rule(kAccountA); });
  EXPECT_THAT(read_all("a/c"), SizeIs(1));
  EXPECT_THAT(read_all("a/far"), SizeIs(1));
  EXPECT_THAT(read_all("a/own"), SizeIs(2));
}

TEST_P(MessageStoreConformance, ADryRunCountsWhatTheChangeThenHides) {
  const std::vector<std::string> channels = {"a/c", "a/d", "a/own", "b/c"};
  for (const std::string& channel : channels) {
    ChannelWrites writes{.channel = channel};
    for (const int age : {5, 15, 25, 35}) {
      writes.rows.push_back(row_at(id_ago(days(age))));
    }
    writes.rows.push_back(row_at(id_ago(days(26))).deleted_at(id_ago(days(1))));
    apply(std::move(writes));
  }

  const auto count_visible = [&] {
    std::size_t count = 0;
    for (const std::string& channel : channels) {
      count += must(run(service_->read(channel, {.limit = 100}))).rows.size();
    }
    return count;
  };
  const auto expect_deletes = [&](const SetRetention& change, std::size_t count) {
    const std::size_t visible = count_visible();
    erasure::DryRun dry_run(*service_, change, clock_.now(), {});
    ASSERT_TRUE(must(run(dry_run.advance())));
    EXPECT_EQ(dry_run.state().found().messages(), count);
    EXPECT_EQ(count_visible(), visible);

    set_retention(change);
    EXPECT_EQ(count_visible(), visible - count);
  };

  expect_deletes({kChannelOwn, 30}, 1);
  expect_deletes({kAccountA, 20}, 4);
  expect_deletes({kAccountA, 10}, 2);
  expect_deletes({kAccountA, 100}, 0);
  expect_deletes({kChannelOwn, std::nullopt}, 2);
}

}  // namespace
}  // namespace levee::messages
