#include "queue/scheduler/scheduler.h"

namespace levee::queue {
namespace {

constexpr Duration kTidyInterval = std::chrono::seconds(1);
constexpr Duration kFleetRetention = std::chrono::minutes(1);

const std::string kAnyFunction;

}  // namespace

bool Scanner::ByFunctionFirst::operator()(const FunctionPath& left,
                                          const FunctionPath& right) const {
  return std::tie(left.function, left.account, left.environment) <
         std::tie(right.function, right.account, right.environment);
}

Fleet* Scanner::fleet(const Selection& selection, Time now) {
  auto known = fleets_.find(selection);
  if (known == fleets_.end()) {
    if (fleets_.size() == kMaxFleets) {
      return nullptr;
    }
    known = fleets_.try_emplace(selection).first;
    enrol(known->second.fleet, selection, now);
  }

  known->second.last_seen = now;
  return &known->second.fleet;
}

void Scanner::enrol(Fleet& fleet, const Selection& selection, Time now) {
  std::multimap<Time, const FunctionPath*> ready;

  for (const std::string& name : selection.empty() ? Selection{kAnyFunction} : selection) {
    fleets_by_function_.emplace(name, &fleet);

    for (auto entry = functions_.lower_bound({.function = name});
         entry != functions_.end() && (name == kAnyFunction || entry->first.function == name);
         ++entry) {
      if (entry->second.is_ready) {
        ready.emplace(entry->second.outlook.waiting_since, &entry->first);
      }
    }
  }

  // In the order in which they came, as if the fleet had been here all along.
  for (const auto& [waiting_since, path] : ready) {
    fleet.add(*path, waiting_since, now);
  }
}

void Scanner::update(const FunctionPath& path, const Outlook& outlook, Time now) {
  const auto entry = functions_.try_emplace(path).first;
  Function& function = entry->second;
  const Function was = std::exchange(function, {outlook, outlook.ready_at <= now});

  if (!function.is_ready && outlook.ready_at > was.outlook.ready_at) {
    uncommitted_.postponed.push_back(path);
  }
  tell_fleets(path, was, function, now);

  if (was.sleeping) {
    sleepers_.erase(*was.sleeping);
  }
  if (outlook.ready_at == kNever) {
    functions_.erase(entry);
  } else if (!function.is_ready) {
    function.sleeping = sleepers_.emplace(outlook.ready_at, &entry->first);
  }
}

void Scanner::tell_fleets(const FunctionPath& path, const Function& was, const Function& is,
                          Time now) {
  const Time old_since = was.outlook.waiting_since;
  const Time since = is.outlook.waiting_since;
  if (was.is_ready == is.is_ready && (!is.is_ready || old_since == since)) {
    return;
  }

  for (const std::string* name : {&kAnyFunction, &path.function}) {
    const auto [first, end] = fleets_by_function_.equal_range(*name);
    for (auto entry = first; entry != end; ++entry) {
      Fleet& fleet = *entry->second;
      if (!was.is_ready) {
        fleet.add(path, since, now);
      } else if (!is.is_ready) {
        fleet.remove(path, old_since, now);
      } else {
        fleet.redate(path, old_since, since);
      }
    }
  }
}

void Scanner::expect(const FunctionPath& path, Time time, Time now) {
  const auto known = functions_.find(path);
  if (known == functions_.end() ||
      (!known->second.is_ready && time < known->second.outlook.ready_at)) {
    update(path, {.ready_at = time, .waiting_since = time}, now);
  }
}

Time Scanner::advance(Time now) {
  while (!sleepers_.empty() && sleepers_.begin()->first <= now) {
    const FunctionPath& path = *sleepers_.begin()->second;
    update(path, Outlook(functions_.at(path).outlook), now);
  }
  return sleepers_.empty() ? kNever : sleepers_.begin()->first;
}

void Scanner::park(Fleet& fleet, const std::string& account, Time now) {
  parked_.insert(account);
  uncommitted_.parked.push_back(account);
  fleet.set_parked(account, true, now);
}

void Scanner::unpark(const std::string& account, Time now) {
  if (parked_.erase(account) > 0) {
    for (auto& [selection, known] : fleets_) {
      known.fleet.set_parked(account, false, now);
    }
  }
}

void Scanner::unpark_all(Time now) {
  while (!parked_.empty()) {
    unpark(std::string(*parked_.begin()), now);
  }
}

void Scanner::begin_lease(std::uint64_t lease, const Fleet::Charge& charge, Time expires_at) {
  leases_.emplace(lease, Lease{charge, expires_at});
  uncommitted_.leases.push_back(lease);
}

void Scanner::extend_lease(std::uint64_t lease, Time expires_at) {
  if (const auto known = leases_.find(lease); known != leases_.end()) {
    known->second.expires_at = expires_at;
  }
}

void Scanner::end_lease(std::uint64_t lease, Time now) {
  if (const auto known = leases_.extract(lease)) {
    known.mapped().charge.end(now);
  }
}

void Scanner::roll_back(Time now) {
  const Uncommitted undone = std::exchange(uncommitted_, {});

  for (const FunctionPath& path : undone.postponed) {
    expect(path, now, now);
  }
  for (const std::string& account : undone.parked) {
    unpark(account, now);
  }
  for (const std::uint64_t lease : undone.leases) {
    if (const auto known = leases_.extract(lease)) {
      known.mapped().charge.withdraw(now);
    }
  }
}

void Scanner::tidy(Time now) {
  if (std::chrono::abs(now - tidied_at_) < kTidyInterval) {
    return;
  }
  tidied_at_ = now;

  for (auto lease = leases_.begin(); lease != leases_.end();) {
    const auto current = lease++;
    if (current->second.expires_at < now) {
      end_lease(current->first, now);
    }
  }

  std::set<const Fleet*> gone;
  for (const auto& [selection, known] : fleets_) {
    if (!known.fleet.has_jobs_running() && now - known.last_seen > kFleetRetention) {
      gone.insert(&known.fleet);
    }
  }
  std::erase_if(fleets_by_function_,
                [&](const auto& entry) { return gone.contains(entry.second); });
  std::erase_if(fleets_, [&](const auto& entry) { return gone.contains(&entry.second.fleet); });
}

}  // namespace levee::queue
