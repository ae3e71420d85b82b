#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "queue/scheduler/scheduler.h"
#include "queue/storage/wake_log.h"

namespace levee::queue {

// A database's schedulers, one for each pool. The shards of a pool share a scheduler, so an
// account's share doesn't depend on which of them it is in.
class PoolSchedulers {
 public:
  // Creates the scheduler if it is missing. A scheduler is never destroyed.
  Scheduler& for_pool(const std::string& pool) { return schedulers_[pool]; }
  Scheduler* find(const std::string& pool);
  const std::map<std::string, Scheduler>& by_pool() const { return schedulers_; }

  void forget(const FunctionPath& path, Time now);

  // Returns false if no scheduler here is charging for that lease.
  bool change_lease(const LeaseChange& change, Time now);

  // Each of these calls the method of the same name on every scheduler.
  Time advance(Time now);
  void unpark(const std::string& account, Time now);
  void unpark_all(Time now);
  void resume_all(Time now);
  void wake_line(const std::string& function, Time time, Time now);
  void commit();
  void roll_back(Time now);
  void prune(Time now);

 private:
  std::map<std::string, Scheduler> schedulers_;
};

}  // namespace levee::queue
