#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <absl/container/btree_set.h>

#include "queue/job.h"
#include "queue/scheduler/arrivals.h"
#include "queue/scheduler/budget.h"
#include "queue/scheduler/overflow.h"
#include "queue/scheduler/share_tree.h"

namespace levee::queue {

struct Weights {
  double account = 1;
  double environment = 1;
  double function = 1;
};

// How far a worker group has come in virtual time, for comparison with the same group on the other
// servers of its pool.
struct GroupLevel {
  bool has_work = false;

  // Some ready account has no rank yet, so the group deserves the next turn.
  bool has_newcomer = false;

  // The least rank of a waiting account, if `has_ranked_work`. Otherwise the level at which all the
  // group's debts are dropped, as of now or of the moment when its newcomers appeared.
  double level = 0;
  bool has_ranked_work = false;

  auto fields(this auto& self) {
    return std::tie(self.has_work, self.has_newcomer, self.level, self.has_ranked_work);
  }
};

// The workers that ask for the same functions. It decides which function gets the next of them.
// Each group is shared out separately, so what a tenant uses of one doesn't count against it in
// another.
//
// A waiting account is in one of three places. It is among the arrivals until its first turn, then
// in the tree, and in the overflow if the tree has no room. Only the tree takes memory for it.
class WorkerGroup {
 public:
  // What the groups of a scheduler have in common. It must outlive them.
  struct Shared {
    FunctionIndex& index;
    Budget& waiting_accounts;
    Budget& debtors;
  };

  // A running job, whose worker time is charged to its function.
  struct Charge {
    WorkerGroup* group = nullptr;
    ShareNode* function = nullptr;
    Time started_at;
    Duration estimated{0};

    void end(Time now) const { group->end_job(*this, now); }
    void roll_back(Time now) const { group->roll_back_job(*this, now); }
  };

  // The functions must be sorted. If there are none, the group takes any.
  WorkerGroup(const Shared& shared, const std::vector<std::string>& functions,
              Selection::Owner owner = Selection::Owner::kWorkers);
  WorkerGroup(const WorkerGroup&) = delete;

  bool has_work() const;
  bool has_jobs_running() const { return tree_.root().has_jobs_running(); }
  std::size_t tracked_accounts() const { return tree_.root().child_count(); }

  // The function whose turn it is. There must be work.
  FunctionPath next(Time now);

  // The function must be ready.
  Charge start_job(const FunctionPath& path, const Weights& weights, Time now);

  GroupLevel level(Time now);

  // Gives the least rank that waits on the pool's other servers or, if no server has one, the
  // highest of their levels. Newcomers start no higher than that, unless this group has already
  // passed it. With nothing, the group is shared out as if it were alone.
  void set_pool_level(std::optional<double> level) { pool_level_ = level; }

  // The scheduler reports that a candidate can no longer run, or has waited longer than it seemed.
  void remove(Candidate& candidate, Time now);
  void update_age(Candidate& candidate) { tree_.update_age(candidate); }

  void park(const std::string& account, Time now);

  // Gives up the accounts that exceed the group's part of the budgets.
  void trim(Time now);

 private:
  ShareNode& root() { return tree_.root(); }

  void end_job(const Charge& charge, Time now);
  void roll_back_job(const Charge& charge, Time now);
  void note_stopped_job(const ShareNode& account, Time now);

  void catch_up(Time now);
  void note_first_arrival(Time time);
  std::optional<double> waiting_level(Time now);
  double highest_level(Time now);
  void raise_floor(Time now);

  ShareNode& next_account(Time now);
  ShareNode& next_ranked_account(Time now);
  bool keeps_turn(const ShareNode& account, const KnownFunction& next_in_lap, Time now);

  bool is_full(Time now);
  void evict_first(Time now);
  void trim_by(std::int64_t most_accounts, Time now);

  const Selection selection_;
  ShareTree tree_;
  mutable Arrivals arrivals_;  // Asking these for work moves them past what is no longer ready.
  mutable Overflow overflow_;
  Budget::Claim waiting_claim_;
  Budget::Claim debtors_claim_;

  // The level at which newcomers start, as of the last pick. It never falls.
  double floor_ = 0;
  std::optional<double> pool_level_;
  Time caught_up_at_;

  // The group's own level when the first of the arrivals came, and whether it had no work then.
  double arrival_level_ = 0;
  bool was_idle_ = false;

  // The accounts that have come back with a debt since the last pick. It may have been paid off.
  absl::btree_set<std::string> returned_;

  // The highest virtual time of any account, and the accounts whose virtual time is rising.
  double highest_level_ = 0;
  absl::btree_set<const ShareNode*> running_;
  Time running_read_at_;
};

}  // namespace levee::queue
