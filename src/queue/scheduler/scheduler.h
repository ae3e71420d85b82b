#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "queue/scheduler/waiting_line.h"
#include "queue/scheduler/worker_group.h"
#include "queue/storage/function_queue.h"

namespace levee::queue {

// Knows which functions have work, and whose turn it is. It is all in memory, is rebuilt from the
// shards' pointers, and grows with the sum of the functions, the worker groups and the leases, but
// not with the backlog.
//
// What it knows is a hint, which a transaction checks. It may consider a function ready too early,
// which costs a read, but never too late. So transactions update it as they run, and if one doesn't
// commit, `roll_back` only has to make what was postponed ready again.
class Scheduler {
 public:
  // The functions that a worker group asks for, sorted. Empty for all.
  using FunctionList = std::vector<std::string>;

  static constexpr std::size_t kMaxWorkerGroups = 4096;

  // About how many waiting accounts the groups track together, and how many idle ones with a debt.
  static constexpr std::int64_t kTrackedAccounts = 16'384;

  struct Statistics {
    std::size_t functions = 0;
    std::size_t tracked_accounts = 0;  // An account counts once for each group that tracks it.
    std::int64_t list_lookups = 0;     // Since the start.
  };

  explicit Scheduler(std::int64_t tracked_accounts = kTrackedAccounts)
      : waiting_accounts_(tracked_accounts), debtors_(tracked_accounts) {}

  // Null if the group is new and there are too many. The pointer is valid until `prune`.
  WorkerGroup* worker_group(const FunctionList& wanted, Time now);

  void update(const FunctionPath& path, const Readiness& readiness, Time now);

  // Makes sure that the function counts as ready no later than `time`.
  void wake_by(const FunctionPath& path, Time time, Time now);

  // Wakes the functions whose time has come, and returns when the next one is due.
  Time advance(Time now);

  // Parks an account that is paused or at its limit. It costs leases nothing until it is unparked.
  void park(WorkerGroup& group, const std::string& account, Time now);
  void unpark(const std::string& account, Time now) { index_.unpark(account, now); }

  // Takes the functions of that name out of the competition, in all accounts. They can still be
  // updated, and cost leases nothing until they are resumed.
  void pause(const std::string& function, Time now);

  // Resumes every function, and wakes every line.
  void resume_all(Time now);

  // While a function's line is open, the worker groups pick `path_of_line` in place of the
  // function's own paths. An `update` of that path holds the line until some time.
  void open_line(const std::string& function, Time now);
  void close_line(const std::string& function, Time now);
  void wake_line(const std::string& function, Time time, Time now);

  // For a worker group that has picked a line. Null if that has no work, and it then stops
  // competing until it has. The pointer is valid until `prune`.
  WaitingLine* line_for_turn(const std::string& function, Time now);

  // Unparks every account, and resumes every function.
  void unpark_all(Time now);

  // An account is charged for a lease until that ends or expires. Unknown leases are ignored.
  bool has_lease(std::uint64_t lease) const { return leases_.contains(lease); }
  void begin_lease(std::uint64_t lease, const WorkerGroup::Charge& charge, Time expires_at);
  void add_line_charge(std::uint64_t lease, const WorkerGroup::Charge& charge);
  void extend_lease(std::uint64_t lease, Time expires_at);
  void end_lease(std::uint64_t lease, Time now);

  // One of these follows every run of a transaction.
  void commit() { uncommitted_ = {}; }
  void roll_back(Time now);

  // Drops the worker groups and lines that are no longer used, and the leases that another server
  // ended. Trims the groups that track more than their part of the accounts.
  void prune(Time now);

  Statistics statistics() const;

 private:
  struct KnownGroup {
    KnownGroup(const WorkerGroup::Shared& shared, const FunctionList& wanted)
        : group(shared, wanted) {}

    WorkerGroup group;
    Time last_seen;
  };

  struct Lease {
    WorkerGroup::Charge charge;
    Time expires_at;
    std::optional<WorkerGroup::Charge> line_charge;
  };

  struct Uncommitted {
    std::vector<FunctionPath> postponed;
    std::vector<std::string> parked;
    std::vector<std::string> paused;
    std::vector<std::uint64_t> leases;
  };

  void wake_lines_with_new_work(Time now);
  void prune_lines(Time now);

  FunctionIndex index_;
  Budget waiting_accounts_;
  Budget debtors_;
  std::map<FunctionList, KnownGroup> groups_;
  std::map<std::string, WaitingLine> lines_;
  Arrival lines_checked_at_ = 0;

  std::map<std::uint64_t, Lease> leases_;
  Uncommitted uncommitted_;
  Time pruned_at_;
};

}  // namespace levee::queue
