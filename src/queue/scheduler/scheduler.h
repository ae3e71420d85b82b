#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "queue/scheduler/worker_group.h"
#include "queue/storage/function_queue.h"

namespace levee::queue {

// Knows which functions have work, and whose turn it is. It is all in memory, is rebuilt from the
// shards' pointers, and grows with the functions and the leases but not with the backlog.
//
// What it knows is a hint, which a transaction checks. It may consider a function ready too early,
// which costs a read, but never too late. So transactions update it as they run, and if one doesn't
// commit, `roll_back` only has to make what was postponed ready again.
class Scheduler {
 public:
  // The functions that a worker group asks for, sorted. Empty for all.
  using FunctionList = std::vector<std::string>;

  static constexpr std::size_t kMaxWorkerGroups = 4096;

  // Null if the group is new and there are too many. The pointer is valid until `prune`.
  WorkerGroup* worker_group(const FunctionList& wanted, Time now);

  void update(const FunctionPath& path, const Readiness& readiness, Time now);

  // Makes sure that the function counts as ready no later than `time`.
  void wake_by(const FunctionPath& path, Time time, Time now);

  // Wakes the functions whose time has come, and returns when the next one is due.
  Time advance(Time now);

  // Parks an account that is paused or at its limit. It costs leases nothing until it is unparked.
  void park(WorkerGroup& group, const std::string& account, Time now);
  void unpark(const std::string& account, Time now);
  void unpark_all(Time now);

  // An account is charged for a lease until that ends or expires. Unknown leases are ignored.
  bool has_lease(std::uint64_t lease) const { return leases_.contains(lease); }
  void begin_lease(std::uint64_t lease, const WorkerGroup::Charge& charge, Time expires_at);
  void extend_lease(std::uint64_t lease, Time expires_at);
  void end_lease(std::uint64_t lease, Time now);

  // One of these follows every run of a transaction.
  void commit() { uncommitted_ = {}; }
  void roll_back(Time now);

  // Drops the worker groups that have stopped asking, and the leases that another server ended.
  void prune(Time now);

 private:
  struct ByFunctionFirst {
    bool operator()(const FunctionPath& left, const FunctionPath& right) const;
  };
  using Sleepers = std::multimap<Time, const FunctionPath*>;

  struct Function {
    Readiness readiness;
    bool is_ready = false;
    std::optional<Sleepers::iterator> sleeping;
  };

  struct KnownGroup {
    WorkerGroup group;
    Time last_seen;
  };

  struct Lease {
    WorkerGroup::Charge charge;
    Time expires_at;
  };

  struct Uncommitted {
    std::vector<FunctionPath> postponed;
    std::vector<std::string> parked;
    std::vector<std::uint64_t> leases;
  };

  void add_group(WorkerGroup& group, const FunctionList& wanted, Time now);
  void update_groups(const FunctionPath& path, const Function& was, const Function& is, Time now);

  std::map<FunctionPath, Function, ByFunctionFirst> functions_;
  Sleepers sleepers_;
  std::set<std::string> parked_;

  std::map<FunctionList, KnownGroup> groups_;

  // The group that takes any function is under "".
  std::multimap<std::string, WorkerGroup*> groups_by_function_;

  std::map<std::uint64_t, Lease> leases_;
  Uncommitted uncommitted_;
  Time pruned_at_;
};

}  // namespace levee::queue
