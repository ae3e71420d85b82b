#include "queue/scheduler/pool_schedulers.h"

namespace levee::queue {

Scanner* Pools::find(const std::string& pool) {
  const auto found = scanners_.find(pool);
  return found == scanners_.end() ? nullptr : &found->second;
}

Time Pools::advance(Time now) {
  Time next = kNever;
  for (auto& [pool, scanner] : scanners_) {
    next = std::min(next, scanner.advance(now));
  }
  return next;
}

void Pools::forget(const FunctionPath& path, Time now) {
  for (auto& [pool, scanner] : scanners_) {
    scanner.update(path, {}, now);
  }
}

void Pools::unpark(const std::string& account, Time now) {
  for (auto& [pool, scanner] : scanners_) {
    scanner.unpark(account, now);
  }
}

void Pools::unpark_all(Time now) {
  for (auto& [pool, scanner] : scanners_) {
    scanner.unpark_all(now);
  }
}

bool Pools::change_lease(const LeaseChange& change, Time now) {
  for (auto& [pool, scanner] : scanners_) {
    if (!scanner.has_lease(change.lease)) {
      continue;
    }

    if (change.expires_at) {
      scanner.extend_lease(change.lease, *change.expires_at);
    } else {
      scanner.end_lease(change.lease, now);
    }
    return true;
  }
  return false;
}

void Pools::commit() {
  for (auto& [pool, scanner] : scanners_) {
    scanner.commit();
  }
}

void Pools::roll_back(Time now) {
  for (auto& [pool, scanner] : scanners_) {
    scanner.roll_back(now);
  }
}

void Pools::tidy(Time now) {
  for (auto& [pool, scanner] : scanners_) {
    scanner.tidy(now);
  }
}

}  // namespace levee::queue
