#include "queue/scheduler/worker_group.h"

#include <limits>

namespace levee::queue {
namespace {

// One pick admits or evicts about this many accounts at most.
constexpr std::int64_t kAccountsPerPick = 16;

// Newcomers may overfill the tree by this many, so that a few don't cut short the turns of a lap.
constexpr std::int64_t kRoomForNewcomers = 8;

// If more accounts than this have jobs running, their virtual times are read only once in a while.
constexpr std::size_t kFewRunningAccounts = 32;
constexpr Duration kRunningReadInterval = std::chrono::milliseconds(250);

}  // namespace

WorkerGroup::WorkerGroup(const Shared& shared, const std::vector<std::string>& functions,
                         Selection::Owner owner)
    : selection_(shared.index, functions, owner),
      tree_(*this, selection_),
      arrivals_(selection_),
      overflow_(selection_),
      waiting_claim_(shared.waiting_accounts),
      debtors_claim_(shared.debtors) {}

bool WorkerGroup::has_work() const {
  return tree_.root().has_work() || arrivals_.peek() != nullptr || overflow_.peek() != nullptr;
}

FunctionPath WorkerGroup::next(Time now) {
  arrivals_.look();
  catch_up(now);
  raise_floor(now);
  trim_by(kAccountsPerPick, now);
  return tree_.next_of(next_account(now), now);
}

GroupLevel WorkerGroup::level(Time now) {
  catch_up(now);
  const bool has_newcomer = arrivals_.peek() != nullptr;

  std::optional<double> least_rank;
  if (root().has_work()) {
    least_rank = root().first(now).rank_at(now).time;
  }
  if (overflow_.peek() != nullptr) {
    least_rank = std::min(least_rank.value_or(overflow_.level()), overflow_.level());
  }

  if (least_rank) {
    return {.has_work = true,
            .has_newcomer = has_newcomer,
            .level = *least_rank,
            .has_ranked_work = true};
  }
  if (has_newcomer) {
    return {.has_work = true, .has_newcomer = true, .level = arrival_level_};
  }
  return {.level = highest_level(now)};
}

void WorkerGroup::remove(Candidate& candidate, Time now) {
  catch_up(now);
  tree_.remove(candidate, now);
}

void WorkerGroup::park(const std::string& account, Time now) {
  catch_up(now);
  tree_.park(account, now);
}

void WorkerGroup::trim(Time now) {
  catch_up(now);
  trim_by(std::numeric_limits<std::int64_t>::max(), now);
}

WorkerGroup::Charge WorkerGroup::start_job(const FunctionPath& path, const Weights& weights,
                                           Time now) {
  ShareNode& function = tree_.leaf(path.fields());
  ShareNode& account = function.grandparent();

  account.set_weight(weights.account, now);
  function.parent()->set_weight(weights.environment, now);
  function.set_weight(weights.function, now);
  if (!account.has_jobs_running()) {
    running_.insert(&account);
  }

  const Charge charge{this, &function, now, function.estimate()};
  function.start_job(charge.estimated, now);
  return charge;
}

void WorkerGroup::end_job(const Charge& charge, Time now) {
  catch_up(now);
  ShareNode& function = *charge.function;
  const ShareNode& account = function.grandparent();

  // The tree may have forgotten the function by its next turn.
  KnownFunction* const known =
      overflow_.peek() == nullptr
          ? nullptr
          : selection_.index().find({account.name(), function.parent()->name(), function.name()});

  const Duration held = std::max(now - charge.started_at, Duration(0));
  const Duration estimate = function.end_job(charge.estimated, held, now);
  if (known != nullptr) {
    known->estimate = estimate;
  }
  note_stopped_job(account, now);
}

void WorkerGroup::roll_back_job(const Charge& charge, Time now) {
  catch_up(now);
  const ShareNode& account = charge.function->grandparent();
  charge.function->roll_back_job(charge.estimated, now);
  note_stopped_job(account, now);
}

void WorkerGroup::note_stopped_job(const ShareNode& account, Time now) {
  highest_level_ = std::max(highest_level_, account.virtual_time_at(now));
  if (!account.has_jobs_running()) {
    running_.erase(&account);
  }
}

// Takes in the arrivals of accounts that have a rank, until the newest is a newcomer's. Everything
// that changes the ranks calls this first, so they are still as they were when the arrivals came.
void WorkerGroup::catch_up(Time now) {
  Time time = now;

  while (KnownFunction* const function = arrivals_.peek()) {
    if (const std::optional<Time> start = arrivals_.take_start()) {
      time = std::min(std::max(*start, caught_up_at_), now);
      note_first_arrival(time);
    }

    const ShareNode* const account = root().find(function->account->name);
    if (account == nullptr) {
      break;
    }
    if (!account->is_competing()) {
      if (account->rank_at(time).time <= floor_) {
        break;
      }
      returned_.insert(account->name());
    }

    arrivals_.pop();
    tree_.admit(*function, time);
  }
  caught_up_at_ = now;
}

void WorkerGroup::note_first_arrival(Time time) {
  const std::optional<double> waiting = waiting_level(time);
  if (!waiting) {
    was_idle_ = true;
    arrival_level_ = highest_level(time);
  } else if (returned_.empty()) {
    arrival_level_ = *waiting;
  }
}

// The virtual time of the ranked account that is next, if any waits.
std::optional<double> WorkerGroup::waiting_level(Time now) {
  std::optional<double> level;
  if (root().has_work()) {
    level = root().first(now).virtual_time_at(now);
  }
  if (overflow_.peek() != nullptr) {
    level = std::min(level.value_or(overflow_.level()), overflow_.level());
  }
  return level;
}

double WorkerGroup::highest_level(Time now) {
  if (running_.size() <= kFewRunningAccounts ||
      std::chrono::abs(now - running_read_at_) >= kRunningReadInterval) {
    running_read_at_ = now;
    for (const ShareNode* const account : running_) {
      highest_level_ = std::max(highest_level_, account->virtual_time_at(now));
    }
  }
  return std::max(highest_level_, floor_);
}

// The floor follows the account that is next, here or on another server. If nobody was waiting, it
// rises to the highest level, which drops all debts.
void WorkerGroup::raise_floor(Time now) {
  const bool has_arrivals = !returned_.empty() || arrivals_.peek() != nullptr;
  double level = has_arrivals ? arrival_level_ : waiting_level(now).value_or(floor_);
  if (pool_level_) {
    level = was_idle_ ? *pool_level_ : std::min(level, *pool_level_);
  }

  floor_ = std::max(floor_, level);
  if (std::exchange(was_idle_, false)) {
    arrival_level_ = floor_;
  }

  for (const std::string& name : returned_) {
    if (ShareNode* const account = root().find(name)) {
      account->raise_to(floor_, now);
    }
  }
  returned_.clear();
  root().forget_debtors(floor_);
}

// The newest newcomer starts at the floor, where it wins the tie with all that came before it.
ShareNode& WorkerGroup::next_account(Time now) {
  KnownFunction* const newcomer = arrivals_.peek();
  if (newcomer == nullptr) {
    return next_ranked_account(now);
  }

  if (root().has_work()) {
    ShareNode& first = root().first(now);
    const ShareNode::Rank rank = first.rank_at(now);
    if (rank.time <= floor_ && rank.tie_breaker < -newcomer->arrival) {
      return first;
    }
  }

  arrivals_.pop();
  ShareNode& account = tree_.admit(*newcomer, now);
  account.raise_to(floor_, now);
  return account;
}

ShareNode& WorkerGroup::next_ranked_account(Time now) {
  for (std::int64_t admitted = 0; admitted < kAccountsPerPick;) {
    KnownFunction* const function = overflow_.peek();
    if (function == nullptr ||
        (root().has_work() && keeps_turn(root().first(now), *function, now))) {
      break;
    }

    if (const ShareNode* const known = root().find(function->account->name);
        known != nullptr && known->has_work()) {
      overflow_.pop();
      continue;
    }

    // A lap admits an account only at the first of its functions, so that many buy it nothing.
    if (function != selection_.first_of(*function->account)) {
      overflow_.repeat();
      overflow_.pop();
      continue;
    }

    if (is_full(now)) {
      evict_first(now);
    }
    overflow_.pop();
    ShareNode& account = tree_.admit(*function, now);
    if (account.rank_at(now).time <= overflow_.level()) {
      account.raise_to(overflow_.level(), now);
      return account;
    }
    ++admitted;
  }
  return root().first(now);
}

// Whether the tree's first account goes before the next one of the overflow. In a full tree it does
// so from when the lap has met it, until it has had its share of the lap to the nearest job.
bool WorkerGroup::keeps_turn(const ShareNode& account, const KnownFunction& next_in_lap, Time now) {
  const double rank = account.rank_at(now).time;
  if (rank < overflow_.level()) {
    return true;
  }
  return is_full(now) && rank + account.job_cost() / 2 < overflow_.next_level() &&
         selection_.first_of(tree_.known_account(account))->arrival > next_in_lap.arrival;
}

// Parked accounts give way first.
bool WorkerGroup::is_full(Time now) {
  while (waiting_claim_.room(tree_.waiting_count()) <= 0) {
    if (!tree_.evict_parked(now)) {
      return true;
    }
  }
  return false;
}

void WorkerGroup::evict_first(Time now) {
  const ShareNode& account = root().first(now);
  overflow_.add(account.rank_at(now).time, account.job_cost());
  tree_.evict(account, now);
}

// Gives up the smallest debts.
void WorkerGroup::trim_by(std::int64_t most_accounts, Time now) {
  const std::int64_t excess = -waiting_claim_.room(tree_.waiting_count()) - kRoomForNewcomers;
  for (std::int64_t left = std::min(excess, most_accounts); left > 0; --left) {
    if (!tree_.evict_parked(now)) {
      evict_first(now);
    }
  }

  const std::int64_t excess_debtors = -debtors_claim_.room(root().debtor_count());
  for (std::int64_t left = std::min(excess_debtors, most_accounts); left > 0; --left) {
    root().forget_least_debtor();
  }
}

}  // namespace levee::queue
