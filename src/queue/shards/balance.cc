#include "queue/shards/balance.h"

#include <cmath>

namespace levee::queue {
namespace {

// Ratios to the idlest shard's load.
constexpr double kStartAbove = 1.2;
constexpr double kStopBelow = 1.05;

// In standard deviations of the gap, if jobs arrived independently.
constexpr double kMinSignificance = 5;

// Moving an account whose load is a larger part of the gap would not halve the gap.
constexpr double kMaxPartOfGap = 0.75;

constexpr std::size_t kMaxMovesPerPlan = 256;

// Null if all are full.
ShardLoad* idlest_of(std::vector<ShardLoad>& group) {
  ShardLoad* idlest = nullptr;
  for (ShardLoad& shard : group) {
    if (shard.room > 0 && (idlest == nullptr || shard.load < idlest->load)) {
      idlest = &shard;
    }
  }
  return idlest;
}

bool is_overloaded(const ShardLoad& shard, const ShardLoad& idlest, Duration interval) {
  const double seconds = std::chrono::duration<double>(interval).count();
  const double deviation = std::sqrt((shard.load + idlest.load) / seconds);
  return shard.load > kStartAbove * idlest.load &&
         shard.load - idlest.load > kMinSignificance * deviation;
}

// Finds the account whose move comes nearest to levelling the two shards, and removes it from
// `from.busiest`.
std::optional<AccountRate> take_best_fit(ShardLoad& from, const ShardLoad& to,
                                         const MayMove& may_move) {
  const double gap = from.load - to.load;
  const auto distance_from_ideal = [gap](const AccountRate& rate) {
    return rate.load > kMaxPartOfGap * gap ? HUGE_VAL : std::abs(rate.load - gap / 2);
  };

  while (!from.busiest.empty() && from.load > kStopBelow * to.load) {
    const auto best = std::ranges::min_element(from.busiest, {}, distance_from_ideal);
    if (distance_from_ideal(*best) == HUGE_VAL) {
      break;
    }

    AccountRate taken = std::move(*best);
    from.busiest.erase(best);
    if (may_move(taken.account, from.shard)) {
      return taken;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<PlannedMove> plan_moves(std::vector<ShardLoad> group, Duration interval,
                                    const MayMove& may_move) {
  ShardLoad* idlest = idlest_of(group);

  std::vector<ShardLoad*> donors;
  for (ShardLoad& shard : group) {
    if (idlest != nullptr && is_overloaded(shard, *idlest, interval)) {
      donors.push_back(&shard);
    }
  }

  std::vector<PlannedMove> plan;
  while (!donors.empty() && idlest != nullptr && plan.size() < kMaxMovesPerPlan) {
    const auto busiest = std::ranges::max_element(donors, {}, &ShardLoad::load);
    ShardLoad& donor = **busiest;

    std::optional<AccountRate> fit = take_best_fit(donor, *idlest, may_move);
    if (!fit) {
      donors.erase(busiest);
      continue;
    }

    donor.load -= fit->load;
    idlest->load += fit->load;
    --idlest->room;
    plan.push_back({std::move(fit->account), donor.shard, idlest->shard, fit->load});
    idlest = idlest_of(group);
  }
  return plan;
}

}  // namespace levee::queue
