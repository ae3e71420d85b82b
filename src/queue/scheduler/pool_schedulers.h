#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "queue/scheduler/scheduler.h"
#include "queue/storage/wake_log.h"

namespace levee::queue {

// A database's scanners, one for each pool. The shards of a pool share theirs, so where an account
// lies among them makes no difference to its share.
class PoolSchedulers {
 public:
  // A scanner lasts, once this has made it.
  Scheduler& for_pool(const std::string& pool) { return schedulers_[pool]; }
  Scheduler* find(const std::string& pool);
  const std::map<std::string, Scheduler>& by_pool() const { return schedulers_; }

  void forget(const FunctionPath& path, Time now);

  // Returns false if no scanner here is charging for that lease.
  bool change_lease(const LeaseChange& change, Time now);

  // These are Scanner's calls, made on each.
  Time advance(Time now);
  void unpark(const std::string& account, Time now);
  void unpark_all(Time now);
  void commit();
  void roll_back(Time now);
  void prune(Time now);

 private:
  std::map<std::string, Scheduler> schedulers_;
};

}  // namespace levee::queue
