#include <random>

#include "queue/testing/harness.h"
#include "queue/testing/quiet_log.h"

namespace levee::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;

constexpr Duration kPlanInterval = 10s;

bool anyone_may_move(const std::string& /*account*/, ShardId /*from*/) {
  return true;
}

ShardLoad shard_with(ShardId id, const std::vector<double>& loads) {
  ShardLoad shard{.shard = id, .room = 1000};
  for (const double load : loads) {
    shard.busiest.push_back({fmt::format("{}-{}", id, shard.busiest.size()), load});
    shard.load += load;
  }
  return shard;
}

void apply_plan(std::vector<ShardLoad>& group, const std::vector<PlannedMove>& plan) {
  for (const PlannedMove& planned : plan) {
    ShardLoad& from = group[planned.from];
    std::erase_if(from.busiest, [&](const auto& rate) { return rate.account == planned.account; });
    from.load -= planned.load;
    group[planned.to].busiest.push_back({planned.account, planned.load});
    group[planned.to].load += planned.load;
  }
}

TEST(RebalancingPlan, AnySteadyLoadComesToRestInAFewPlansAndIsEvenIfItCanBe) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const bool has_huge_accounts = seed % 2 == 0;

    std::vector<ShardLoad> group;
    for (std::size_t id = 0, count = 2 + random() % 6; id < count; ++id) {
      std::vector<double> loads(id == 0 ? 200 : random() % 40);
      for (double& load : loads) {
        load = has_huge_accounts && random() % 20 == 0 ? random() % 10'000 : 20 + random() % 40;
      }
      group.push_back(shard_with(id, loads));
    }

    for (int count = 0; count < 8; ++count) {
      apply_plan(group, plan_moves(group, kPlanInterval, anyone_may_move));
    }
    EXPECT_THAT(plan_moves(group, kPlanInterval, anyone_may_move), IsEmpty());

    const auto [idlest, busiest] = std::ranges::minmax(group, {}, &ShardLoad::load);
    EXPECT_TRUE(has_huge_accounts || busiest.load <= 1.25 * idlest.load);
  }
}

TEST(RebalancingPlan, LeavesAloneWhatAMoveWouldNotHelp) {
  const auto plan_for = [](std::vector<ShardLoad> group) {
    return plan_moves(std::move(group), kPlanInterval, anyone_may_move);
  };
  ShardLoad full = shard_with(1, {});
  full.room = 0;

  EXPECT_THAT(plan_for({shard_with(0, {5000}), shard_with(1, {})}), IsEmpty())
      << "one huge account";
  EXPECT_THAT(plan_for({shard_with(0, {0.5, 0.5}), shard_with(1, {})}), IsEmpty()) << "chance";
  EXPECT_THAT(plan_for({shard_with(0, {1000, 80, 80}), shard_with(1, {1000})}), IsEmpty())
      << "near";
  EXPECT_THAT(plan_for({shard_with(0, {500, 500}), full}), IsEmpty()) << "no room";
  EXPECT_EQ(plan_for({shard_with(0, {500, 500}), shard_with(1, {})}).size(), 1);
}

// Forty accounts in the first shard, beside two empty ones of its group and two of other groups.
class SkewedShards : public TiersInMemory {
 protected:
  static constexpr int kAccounts = 40;
  static constexpr int kJobsPerInterval = 3000;  // Enough to tell a gap of 25% from chance.

  void start(Rebalancing mode) {
    options_.rebalancing = mode;
    options_.load_interval = 1s;
    restart();

    flood(kAccounts, [](std::size_t index) { return job_for(std::to_string(index)); });
    open_shard("default", "gpu");
    open_shard("default");
    open_shard("default");
  }

  // The accounts from `first` to `end` are busy, each to a different and unsteady degree.
  void run_intervals(int count, int first = 0, int end = kAccounts) {
    for (; count > 0; --count) {
      std::vector<NewJob> jobs;
      for (int index = first; index < end; ++index) {
        const int mean = kJobsPerInterval / (end - first) * (1 + index % 3) / 2;
        jobs.insert(jobs.end(), std::poisson_distribution(mean)(random_),
                    job_for(std::to_string(index)));
      }
      flood(jobs.size(), [&](std::size_t index) { return jobs[index]; });
      pass(options_.load_interval);
    }
  }

  double moves() { return metrics_.counter("levee_account_moves_total", kMovesHelp).Value(); }
  std::vector<Shard> shards() { return must(run(service_->shards().list())); }

  const std::string kMovesHelp = "Moves of accounts that ended";
  const QuietLog quiet_;
  std::mt19937 random_;
};

TEST_F(SkewedShards, AreEvenedOutWithinTheirGroupAndThenStayStill) {
  start(Rebalancing::kOn);
  run_intervals(1);
  EXPECT_EQ(moves(), 0) << "one interval is no proof";

  run_intervals(5);
  const double settled = moves();
  std::map<ShardId, double> total;
  for (int count = 0; count < 40; ++count) {
    run_intervals(1);
    for (const Shard& shard : shards()) {
      total[shard.record.id] += shard.load;
    }
  }

  const auto [least, most] = std::minmax({total[1], total[4], total[5]});
  EXPECT_GT(least, 0);
  EXPECT_LE(most, 1.25 * least);
  EXPECT_EQ(total[kGoldShard] + total[3], 0);
  EXPECT_EQ(moves(), settled);
}

TEST_F(SkewedShards, ALoadThatSwingsBetweenShardsIsNotChased) {
  start(Rebalancing::kOn);
  for (int index = 0; index < kAccounts / 2; ++index) {
    move(std::to_string(index), 4);
  }
  pass(options_.load_interval);

  for (int swing = 0; swing < 5; ++swing) {
    run_intervals(1, 0, kAccounts / 2);
    run_intervals(1, kAccounts / 2, kAccounts);
  }
  EXPECT_EQ(moves(), kAccounts / 2);
}

TEST_F(SkewedShards, NothingMovesByItselfInADryRunOrWhenOff) {
  start(Rebalancing::kDryRun);
  run_intervals(4);
  options_.rebalancing = Rebalancing::kOff;
  restart();
  run_intervals(4);

  const std::vector<PlannedMove> plan =
      must(run(service_->shards().rebalance(/*is_dry_run=*/true)));
  pass(0s);
  EXPECT_GT(plan.size(), 0);
  EXPECT_EQ(moves(), 0);

  must(run(service_->shards().rebalance(/*is_dry_run=*/false)));
  pass(0s);
  EXPECT_EQ(moves(), plan.size());
  EXPECT_THAT(run(service_->shards().rebalance(/*is_dry_run=*/false)),
              FailsWith(Code::kFailedPrecondition, "hasn't been measured"));
}

}  // namespace
}  // namespace levee::queue
