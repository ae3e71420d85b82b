#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "queue/scheduler/scheduler.h"
#include "queue/storage/wake_log.h"

namespace levee::queue {

// A database's scanners, one for each pool. The shards of a pool share theirs, so where an account
// lies among them makes no difference to its share.
class Pools {
 public:
  // A scanner lasts, once this has made it.
  Scanner& scanner(const std::string& pool) { return scanners_[pool]; }
  Scanner* find(const std::string& pool);
  const std::map<std::string, Scanner>& scanners() const { return scanners_; }

  void forget(const FunctionPath& path, Time now);

  // Returns false if no scanner here is charging for that lease.
  bool change_lease(const LeaseChange& change, Time now);

  // These are Scanner's calls, made on each.
  Time advance(Time now);
  void unpark(const std::string& account, Time now);
  void unpark_all(Time now);
  void commit();
  void roll_back(Time now);
  void tidy(Time now);

 private:
  std::map<std::string, Scanner> scanners_;
};

}  // namespace levee::queue
