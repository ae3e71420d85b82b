#include "queue/scheduler/pool_schedulers.h"

namespace levee::queue {

Scheduler* PoolSchedulers::find(const std::string& pool) {
  const auto found = schedulers_.find(pool);
  return found == schedulers_.end() ? nullptr : &found->second;
}

Time PoolSchedulers::advance(Time now) {
  Time next = kNever;
  for (auto& [pool, scheduler] : schedulers_) {
    next = std::min(next, scheduler.advance(now));
  }
  return next;
}

void PoolSchedulers::forget(const FunctionPath& path, Time now) {
  for (auto& [pool, scheduler] : schedulers_) {
    scheduler.update(path, {}, now);
  }
}

void PoolSchedulers::unpark(const std::string& account, Time now) {
  for (auto& [pool, scheduler] : schedulers_) {
    scheduler.unpark(account, now);
  }
}

void PoolSchedulers::unpark_all(Time now) {
  for (auto& [pool, scheduler] : schedulers_) {
    scheduler.unpark_all(now);
  }
}

void PoolSchedulers::resume_all(Time now) {
  for (auto& [pool, scheduler] : schedulers_) {
    scheduler.resume_all(now);
  }
}

void PoolSchedulers::wake_line(const std::string& function, Time time, Time now) {
  for (auto& [pool, scheduler] : schedulers_) {
    scheduler.wake_line(function, time, now);
  }
}

bool PoolSchedulers::change_lease(const LeaseChange& change, Time now) {
  for (auto& [pool, scheduler] : schedulers_) {
    if (!scheduler.has_lease(change.lease)) {
      continue;
    }

    if (change.expires_at) {
      scheduler.extend_lease(change.lease, *change.expires_at);
    } else {
      scheduler.end_lease(change.lease, now);
    }
    return true;
  }
  return false;
}

void PoolSchedulers::commit() {
  for (auto& [pool, scheduler] : schedulers_) {
    scheduler.commit();
  }
}

void PoolSchedulers::roll_back(Time now) {
  for (auto& [pool, scheduler] : schedulers_) {
    scheduler.roll_back(now);
  }
}

void PoolSchedulers::prune(Time now) {
  for (auto& [pool, scheduler] : schedulers_) {
    scheduler.prune(now);
  }
}

}  // namespace levee::queue
