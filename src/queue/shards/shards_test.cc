#include "queue/directory/pairing.h"
#include "queue/storage/keys.h"
#include "queue/testing/harness.h"
#include "queue/testing/quiet_log.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::IsEmpty;
using ::testing::Le;

class Shards : public TiersInMemory {
 protected:
  void add_accounts(std::size_t count) {
    flood(count, [](std::size_t index) { return job_for(std::to_string(index)); });
  }

  // By shard.
  std::vector<std::int64_t> accounts_in(std::string_view tier) {
    std::vector<std::int64_t> counts;
    for (const Shard& shard : must(run(service_->shards().list()))) {
      if (shard.record.tier == tier) {
        counts.push_back(shard.accounts);
      }
    }
    return counts;
  }

  std::vector<Job> lease_from(std::string pool) {
    return must(run(service_->lease({.max_jobs = 10, .pool = std::move(pool)})));
  }

  Result<> set_tier(const std::string& id, const std::string& tier, AccountSettings settings = {}) {
    return run_with_clock(service_->update_account(id, replace_with(settings), tier));
  }

  // Lets a move begin, and has its target go down once that is about to get these records.
  void begin_move_that_stalls(const std::string& id, const std::string& prefix) {
    fault_plan_.fault_of = [this, prefix](const kv::Transaction& transaction) {
      const auto write = transaction.writes().lower_bound(prefix);
      if (write != transaction.writes().end() && write->first.starts_with(prefix)) {
        fault_plan_.unreachable = gold_kv_.get();
      }
      return kv::Fault::kNone;
    };
    must(run(service_->shards().move(id, kGoldShard)));
    pass(0s);
    fault_plan_.fault_of = kv::FaultPlan().fault_of;
  }

  const QuietLog quiet_;
};

TEST_F(Shards, AreOpenedAsTheyFill) {
  options_.shard_capacity = 10;
  restart();

  add_accounts(25);
  EXPECT_THAT(accounts_in("default"), ElementsAre(10, 10, 5));
  EXPECT_EQ(lease(100).size(), 25);
  EXPECT_THAT(run(service_->shards().move("24", kDefaultShard)),
              FailsWith(Code::kFailedPrecondition, "shard 1 is full"));
}

TEST_F(Shards, NewAccountsSpreadEvenlyAndGoWhereTheirIdsSay) {
  for (int count = 0; count < 3; ++count) {
    open_shard("default");
  }
  std::vector<ShardId> predicted(20);
  for (std::size_t index = 0; index < predicted.size(); ++index) {
    predicted[index] = account(std::to_string(index)).shard;
  }

  add_accounts(2000);
  EXPECT_THAT(accounts_in("default"), Each(AllOf(Ge(440), Le(560))));
  EXPECT_THAT(accounts_in(kGold), ElementsAre(0));
  for (std::size_t index = 0; index < predicted.size(); ++index) {
    EXPECT_EQ(account(std::to_string(index)).shard, predicted[index]);
  }
}

TEST_F(Shards, APoolGetsOnlyTheJobsOfItsShardsInEitherTier) {
  EXPECT_THAT(run(service_->lease({.pool = "gpu"})), FailsWith(Code::kNotFound, "no pool 'gpu'"));
  enqueue({job_for("a", "f", "", "a"), job_for("b", "f", "", "b"), job_for("c", "f", "", "c")});
  move("a", open_shard("default", "gpu"));
  move("b", open_shard(kGold, "gpu"));
  enqueue({job_for("new", "f", "", "new")});

  EXPECT_THAT(ids_of(lease_from("default")), ::testing::UnorderedElementsAre("c", "new"));
  EXPECT_THAT(ids_of(lease_from("gpu")), ::testing::UnorderedElementsAre("a", "b"));
}

TEST_F(Shards, GivingAShardToAnotherPoolWakesThatPoolsWorkers) {
  open_shard("default", "gpu");
  must(set_tier("a", kGold));
  enqueue(std::vector(2, job_for("a")));

  std::optional<Result<std::vector<Job>>> reply;
  loop_.spawn(keep_result(service_->lease({.wait = 1min, .pool = "gpu"}), reply));
  pass(1s);
  ASSERT_FALSE(reply);

  must(run(service_->shards().update(kGoldShard, {.pool = "gpu"})));
  pass(0s);
  ASSERT_TRUE(reply);
  EXPECT_EQ(must(*reply).size(), 1);
  EXPECT_THAT(lease_from("default"), IsEmpty());
}

TEST_F(Shards, TwoTiersInOnePoolTakeTurns) {
  must(set_tier("b", kGold));
  flood(800, [](std::size_t index) { return job_for(index % 2 == 0 ? "a" : "b"); });

  for (int count = 0; count < 400; ++count) {
    lease_one();
  }
  EXPECT_THAT(counts("b").leased, AllOf(Ge(170), Le(230)));
}

TEST_F(Shards, ADrainedShardIsEmptyAndTakesNobody) {
  add_accounts(300);
  open_shard("default");
  open_shard("default", "gpu");

  must(run(service_->shards().update(kDefaultShard, {.is_draining = true})));
  pass(0s);
  enqueue({job_for("late")});
  EXPECT_THAT(accounts_in("default"), ElementsAre(0, 301, 0));
  EXPECT_THAT(run(service_->shards().move("late", kDefaultShard)),
              FailsWith(Code::kFailedPrecondition, "draining"));

  restart();
  EXPECT_EQ(lease(1000).size(), 301);
}

TEST_F(Shards, ARefusedChangeOfTierChangesNothing) {
  EXPECT_THAT(set_tier("a", "silver"), FailsWith(Code::kInvalidArgument, "no tier 'silver'"));
  EXPECT_THAT(set_tier("a", kGold, {.weight = -1}), FailsWith(Code::kInvalidArgument, "weight"));
  EXPECT_THAT(run(service_->shards().move("a", 99)), FailsWith(Code::kNotFound, "no shard 99"));
  EXPECT_THAT(must(run(service_->accounts({}))).items, IsEmpty());
}

TEST_F(Shards, AccountsAreListedFromEveryTier) {
  enqueue({job_for("a"), job_for("b", "dying"), job_for("c")});
  must(report(lease(1, {"dying"}).at(0), Fail{.permanent = true}));
  move("b", kGoldShard);
  move("c", kGoldShard);
  restart();

  const std::vector<Account> all = must(run(service_->accounts({}))).items;
  ASSERT_EQ(all.size(), 3);
  EXPECT_EQ(all[2].tier, kGold);
  EXPECT_EQ(all[2].counts, Counts{.ready = 1});

  const std::vector<Account> dead = must(run(service_->accounts({true}))).items;
  ASSERT_EQ(dead.size(), 1);
  EXPECT_EQ(dead[0].id, "b");
}

TEST_F(Shards, AFunctionsDefaultsHoldInEveryTierOnceTheChangeReturns) {
  must(set_tier("a", kGold));
  enqueue(std::vector(3, job_for("a")));

  set_defaults("f", {.paused = true});
  EXPECT_THAT(lease(3), IsEmpty());
  set_defaults("f", {{.limits = {.concurrency = 2}}});
  EXPECT_EQ(lease(3).size(), 2);
}

TEST_F(Shards, ATierThatIsDownFailsOnlyItsOwnItemsAndCatchesUpOnDefaults) {
  must(set_tier("b", kGold));
  enqueue({job_for("b", "g")});
  fault_plan_.unreachable = gold_kv_.get();

  const auto results = must(run(service_->enqueue({job_for("b"), job_for("a")})));
  EXPECT_THAT(results[0], FailsWith(Code::kUnavailable, "out of reach"));
  EXPECT_TRUE(results[1]);
  EXPECT_EQ(lease(5).size(), 1);
  EXPECT_THAT(run(service_->update_defaults("g", replace_with(FunctionDefaults{.paused = true}))),
              FailsWith(Code::kUnknown, "yet to reach tier 'gold'"));

  fault_plan_.unreachable = nullptr;
  pass(5s);
  EXPECT_TRUE(must(run(service_->function(job_for("b", "g").path))).paused);
}

TEST_F(Shards, AnAccountIsFoundAgainAfterTheTierThatItHasLeftGoesDown) {
  must(set_tier("a", kGold));
  enqueue({job_for("a")});
  must(run(service_->shards().move("a", kDefaultShard)));
  pass(0s);
  fault_plan_.unreachable = gold_kv_.get();

  EXPECT_THAT(run(service_->enqueue({job_for("a")})), FailsWith(Code::kUnavailable, "of reach"));
  enqueue({job_for("a")});
  EXPECT_EQ(counts("a").ready, 2);
}

TEST_F(Shards, AnAccountIsServedWhileTheTargetOfItsMoveIsDown) {
  options_.move_step_bytes = 100;
  restart();
  flood(100, [](std::size_t /*index*/) { return job_for("a"); });
  begin_move_that_stalls("a", keys::jobs("a"));

  // The first of these fills the dirty-key log, so the second is throttled for a moment.
  flood(100, [](std::size_t /*index*/) { return job_for("a"); });
  std::optional<Result<std::vector<Result<Enqueued>>>> reply;
  loop_.spawn(keep_result(service_->enqueue({job_for("a")}), reply));
  pass(500ms);
  EXPECT_FALSE(reply);
  pass(500ms);
  ASSERT_TRUE(reply);
  EXPECT_TRUE(must(*reply).at(0));

  complete(lease(50));
  EXPECT_EQ(account("a").moving_to, kGoldShard);
  EXPECT_THAT(set_tier("a", "default"), FailsWith(Code::kFailedPrecondition, "still moving"));

  fault_plan_.unreachable = nullptr;
  pass(1s);
  EXPECT_EQ(account("a").shard, kGoldShard);
  EXPECT_EQ(lease(1000).size(), 151);
}

TEST_F(Shards, AnEnqueueWaitsOutAHandOverAndHoldsUpNoOtherAccount) {
  enqueue({job_for("a")});
  begin_move_that_stalls("a", keys::jobs("a"));

  std::optional<Result<std::vector<Result<Enqueued>>>> reply;
  loop_.spawn(keep_result(service_->enqueue({job_for("a"), job_for("b", "g")}), reply));
  fault_plan_.unreachable = nullptr;
  pass(0s);
  EXPECT_FALSE(reply);
  EXPECT_EQ(lease(1, {"g"}).size(), 1);

  wait_until([&] { return reply.has_value(); });
  EXPECT_TRUE(must(*reply).at(0));
  EXPECT_EQ(counts("a").ready, 2);
}

TEST_F(Shards, PairingReturnsTheQueueIdThatLeasesCarry) {
  enqueue({job_for("a")});
  const LeaseToken token = must(LeaseToken::parse(lease_one().lease));

  EXPECT_EQ(must(run(pair_databases({{"default", kv_.get()}}, 99))).id, token.queue);
}

TEST_F(Shards, ADatabaseIsRefusedInAnyPlaceButItsOwn) {
  must(set_tier("a", kGold));
  const auto site = kv::make_memory_site();
  const auto foreign = site->open(clock_);
  const auto pair = [&](Databases databases) {
    return run(pair_databases(std::move(databases), 99));
  };

  EXPECT_EQ(must(pair({{"default", kv_.get()}})).missing_tiers, (AccountsByTier{{kGold, 1}}));
  EXPECT_THAT(pair({{"default", gold_kv_.get()}}),
              FailsWith(Code::kFailedPrecondition, "is that of tier 'gold'"));
  EXPECT_THAT(pair({{"default", kv_.get()}, {"silver", kv_.get()}}),
              FailsWith(Code::kFailedPrecondition, "is that of tier 'default'"));
  EXPECT_THAT(pair({{"default", kv_.get()}, {kGold, foreign.get()}}),
              FailsWith(Code::kFailedPrecondition, "isn't the one that the tier has been using"));
  EXPECT_THAT(pair({{"default", foreign.get()}, {kGold, gold_kv_.get()}}),
              FailsWith(Code::kFailedPrecondition, "belongs to another queue"));

  must(run(foreign->transact([](kv::Transaction& each) { each.erase(keys::identity()); })));
  EXPECT_THAT(pair({{"default", foreign.get()}}),
              FailsWith(Code::kFailedPrecondition, "holds keys that aren't a queue"));
}

}  // namespace
}  // namespace levee::queue
