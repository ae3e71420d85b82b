#include "queue/scheduler/scheduler.h"

namespace levee::queue {
namespace {

constexpr Duration kPruneInterval = std::chrono::seconds(1);
constexpr Duration kWorkerGroupRetention = std::chrono::minutes(1);

const std::string kAnyFunction;

}  // namespace

bool Scheduler::ByFunctionFirst::operator()(const FunctionPath& left,
                                            const FunctionPath& right) const {
  return std::tie(left.function, left.account, left.environment) <
         std::tie(right.function, right.account, right.environment);
}

WorkerGroup* Scheduler::worker_group(const FunctionList& wanted, Time now) {
  auto known = groups_.find(wanted);
  if (known == groups_.end()) {
    if (groups_.size() == kMaxWorkerGroups) {
      return nullptr;
    }
    known = groups_.try_emplace(wanted).first;
    add_group(known->second.group, wanted, now);
  }

  known->second.last_seen = now;
  return &known->second.group;
}

void Scheduler::add_group(WorkerGroup& group, const FunctionList& wanted, Time now) {
  std::multimap<Time, const FunctionPath*> ready;

  for (const std::string& name : wanted.empty() ? FunctionList{kAnyFunction} : wanted) {
    groups_by_function_.emplace(name, &group);

    for (auto entry = functions_.lower_bound({.function = name});
         entry != functions_.end() && (name == kAnyFunction || entry->first.function == name);
         ++entry) {
      if (entry->second.is_ready) {
        ready.emplace(entry->second.readiness.waiting_since, &entry->first);
      }
    }
  }

  // Longest-waiting first, as if the group had existed all along.
  for (const auto& [waiting_since, path] : ready) {
    group.add(*path, waiting_since, now);
  }
}

void Scheduler::update(const FunctionPath& path, const Readiness& readiness, Time now) {
  const auto entry = functions_.try_emplace(path).first;
  Function& function = entry->second;
  const Function was = std::exchange(function, {readiness, readiness.ready_at <= now});

  if (!function.is_ready && readiness.ready_at > was.readiness.ready_at) {
    uncommitted_.postponed.push_back(path);
  }
  update_groups(path, was, function, now);

  if (was.sleeping) {
    sleepers_.erase(*was.sleeping);
  }
  if (readiness.ready_at == kNever) {
    functions_.erase(entry);
  } else if (!function.is_ready) {
    function.sleeping = sleepers_.emplace(readiness.ready_at, &entry->first);
  }
}

void Scheduler::update_groups(const FunctionPath& path, const Function& was, const Function& is,
                              Time now) {
  const Time old_since = was.readiness.waiting_since;
  const Time since = is.readiness.waiting_since;
  if (was.is_ready == is.is_ready && (!is.is_ready || old_since == since)) {
    return;
  }

  for (const std::string* name : {&kAnyFunction, &path.function}) {
    const auto [first, end] = groups_by_function_.equal_range(*name);
    for (auto entry = first; entry != end; ++entry) {
      WorkerGroup& group = *entry->second;
      if (!was.is_ready) {
        group.add(path, since, now);
      } else if (!is.is_ready) {
        group.remove(path, old_since, now);
      } else {
        group.change_waiting_since(path, old_since, since);
      }
    }
  }
}

void Scheduler::wake_by(const FunctionPath& path, Time time, Time now) {
  const auto known = functions_.find(path);
  if (known == functions_.end() ||
      (!known->second.is_ready && time < known->second.readiness.ready_at)) {
    update(path, {.ready_at = time, .waiting_since = time}, now);
  }
}

Time Scheduler::advance(Time now) {
  while (!sleepers_.empty() && sleepers_.begin()->first <= now) {
    const FunctionPath& path = *sleepers_.begin()->second;
    update(path, Readiness(functions_.at(path).readiness), now);
  }
  return sleepers_.empty() ? kNever : sleepers_.begin()->first;
}

void Scheduler::park(WorkerGroup& group, const std::string& account, Time now) {
  parked_.insert(account);
  uncommitted_.parked.push_back(account);
  group.set_parked(account, true, now);
}

void Scheduler::unpark(const std::string& account, Time now) {
  if (parked_.erase(account) > 0) {
    for (auto& [wanted, known] : groups_) {
      known.group.set_parked(account, false, now);
    }
  }
}

void Scheduler::unpark_all(Time now) {
  while (!parked_.empty()) {
    unpark(std::string(*parked_.begin()), now);
  }
}

void Scheduler::begin_lease(std::uint64_t lease, const WorkerGroup::Charge& charge,
                            Time expires_at) {
  leases_.emplace(lease, Lease{charge, expires_at});
  uncommitted_.leases.push_back(lease);
}

void Scheduler::extend_lease(std::uint64_t lease, Time expires_at) {
  if (const auto known = leases_.find(lease); known != leases_.end()) {
    known->second.expires_at = expires_at;
  }
}

void Scheduler::end_lease(std::uint64_t lease, Time now) {
  if (const auto known = leases_.extract(lease)) {
    known.mapped().charge.end(now);
  }
}

void Scheduler::roll_back(Time now) {
  const Uncommitted undone = std::exchange(uncommitted_, {});

  for (const FunctionPath& path : undone.postponed) {
    wake_by(path, now, now);
  }
  for (const std::string& account : undone.parked) {
    unpark(account, now);
  }
  for (const std::uint64_t lease : undone.leases) {
    if (const auto known = leases_.extract(lease)) {
      known.mapped().charge.roll_back(now);
    }
  }
}

void Scheduler::prune(Time now) {
  if (std::chrono::abs(now - pruned_at_) < kPruneInterval) {
    return;
  }
  pruned_at_ = now;

  for (auto lease = leases_.begin(); lease != leases_.end();) {
    const auto current = lease++;
    if (current->second.expires_at < now) {
      end_lease(current->first, now);
    }
  }

  std::set<const WorkerGroup*> gone;
  for (const auto& [wanted, known] : groups_) {
    if (!known.group.has_jobs_running() && now - known.last_seen > kWorkerGroupRetention) {
      gone.insert(&known.group);
    }
  }
  std::erase_if(groups_by_function_,
                [&](const auto& entry) { return gone.contains(entry.second); });
  std::erase_if(groups_, [&](const auto& entry) { return gone.contains(&entry.second.group); });
}

}  // namespace levee::queue
