#include "queue/scheduler/scheduler.h"

namespace levee::queue {
namespace {

constexpr Duration kPruneInterval = std::chrono::seconds(1);
constexpr Duration kWorkerGroupRetention = std::chrono::minutes(1);

void remove_candidates(auto& candidates, Time now) {
  while (!candidates.empty()) {
    candidates.front().group->remove(candidates.front(), now);
  }
}

}  // namespace

WorkerGroup* Scheduler::worker_group(const FunctionList& wanted, Time now) {
  wake_lines_with_new_work(now);

  auto known = groups_.find(wanted);
  if (known == groups_.end()) {
    if (groups_.size() == kMaxWorkerGroups) {
      return nullptr;
    }
    const WorkerGroup::Shared shared{index_, waiting_accounts_, debtors_};
    known = groups_.try_emplace(wanted, shared, wanted).first;
  }

  known->second.last_seen = now;
  return &known->second.group;
}

// Only the groups in which the function is a candidate hear of a change. Each has paid for that
// when it took the function in.
void Scheduler::update(const FunctionPath& path, const Readiness& readiness, Time now) {
  KnownFunction* const known = index_.find(path.fields());
  if (known == nullptr && readiness.ready_at == kNever) {
    return;
  }

  KnownFunction& function = known != nullptr ? *known : index_.add(path);
  const Readiness was = function.readiness;
  index_.set_readiness(function, readiness, now);

  if (function.is_ready) {
    if (readiness.waiting_since < was.waiting_since) {
      for (Candidate& candidate : function.candidates) {
        candidate.group->update_age(candidate);
      }
    }
    return;
  }

  if (readiness.ready_at > was.ready_at) {
    uncommitted_.postponed.push_back(path);
  }
  remove_candidates(function.candidates, now);
  if (readiness.ready_at == kNever) {
    index_.erase(function);
  }
}

void Scheduler::wake_by(const FunctionPath& path, Time time, Time now) {
  const KnownFunction* const known = index_.find(path.fields());
  if (known == nullptr || (!known->is_ready && time < known->readiness.ready_at)) {
    update(path, {.ready_at = time, .waiting_since = time}, now);
  }
}

Time Scheduler::advance(Time now) {
  while (KnownFunction* const sleeper = index_.first_sleeper()) {
    const Readiness readiness = sleeper->readiness;
    if (readiness.ready_at > now) {
      return readiness.ready_at;
    }
    index_.set_readiness(*sleeper, readiness, now);
  }
  return kNever;
}

void Scheduler::park(WorkerGroup& group, const std::string& account, Time now) {
  uncommitted_.parked.push_back(account);
  index_.park(account);
  group.park(account, now);
}

void Scheduler::pause(const std::string& function, Time now) {
  uncommitted_.paused.push_back(function);
  remove_candidates(index_.pause(function).candidates, now);
}

void Scheduler::resume_all(Time now) {
  index_.resume_all(now);
  for (const auto& [function, line] : lines_) {
    wake_line(function, now, now);
  }
}

void Scheduler::unpark_all(Time now) {
  index_.unpark_all(now);
  resume_all(now);
}

void Scheduler::open_line(const std::string& function, Time now) {
  const WorkerGroup::Shared shared{index_, waiting_accounts_, debtors_};
  WaitingLine& line = lines_.try_emplace(function, shared, function).first->second;
  line.used_at = now;

  index_.set_in_line(*line.list, true, now);
  remove_candidates(line.list->candidates, now);
  wake_line(function, now, now);
}

void Scheduler::close_line(const std::string& function, Time now) {
  ReadyList& list = *lines_.at(function).list;
  index_.set_in_line(list, false, now);
  remove_candidates(list.candidates, now);
  update(path_of_line(function), {}, now);
}

void Scheduler::wake_line(const std::string& function, Time time, Time now) {
  const auto line = lines_.find(function);
  if (line == lines_.end()) {
    return;
  }

  // A hold must end even if the line has no work now, because some may come before it would.
  const FunctionPath path = path_of_line(function);
  if (index_.find(path.fields()) != nullptr || line->second.group.has_work()) {
    wake_by(path, time, now);
  }
}

WaitingLine* Scheduler::line_for_turn(const std::string& function, Time now) {
  const auto line = lines_.find(function);
  if (line == lines_.end() || !line->second.group.has_work()) {
    update(path_of_line(function), {}, now);
    return nullptr;
  }

  line->second.used_at = now;
  return &line->second;
}

// A line that is held stays so.
void Scheduler::wake_lines_with_new_work(Time now) {
  if (lines_checked_at_ == index_.last_arrival()) {
    return;
  }

  for (const auto& [function, line] : lines_) {
    if (line.list->last_change <= lines_checked_at_) {
      continue;
    }
    if (const FunctionPath path = path_of_line(function); index_.find(path.fields()) == nullptr) {
      wake_line(function, now, now);
    }
  }
  lines_checked_at_ = index_.last_arrival();
}

void Scheduler::begin_lease(std::uint64_t lease, const WorkerGroup::Charge& charge,
                            Time expires_at) {
  leases_.emplace(lease, Lease{charge, expires_at});
  uncommitted_.leases.push_back(lease);
}

void Scheduler::add_line_charge(std::uint64_t lease, const WorkerGroup::Charge& charge) {
  leases_.at(lease).line_charge = charge;
}

void Scheduler::extend_lease(std::uint64_t lease, Time expires_at) {
  if (const auto known = leases_.find(lease); known != leases_.end()) {
    known->second.expires_at = expires_at;
  }
}

void Scheduler::end_lease(std::uint64_t lease, Time now) {
  if (const auto known = leases_.extract(lease)) {
    known.mapped().charge.end(now);
    if (const auto& line_charge = known.mapped().line_charge) {
      line_charge->end(now);
    }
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
  for (const std::string& function : undone.paused) {
    index_.resume(function, now);
  }
  for (const std::uint64_t lease : undone.leases) {
    if (const auto known = leases_.extract(lease)) {
      known.mapped().charge.roll_back(now);
      if (const auto& line_charge = known.mapped().line_charge) {
        line_charge->roll_back(now);
      }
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

  std::erase_if(groups_, [&](const auto& entry) {
    const KnownGroup& known = entry.second;
    return !known.group.has_jobs_running() && now - known.last_seen > kWorkerGroupRetention;
  });
  for (auto& [wanted, known] : groups_) {
    known.group.trim(now);
  }
  prune_lines(now);
}

void Scheduler::prune_lines(Time now) {
  for (auto& [function, line] : lines_) {
    if (line.list->is_in_line && now - line.used_at > kWorkerGroupRetention) {
      close_line(function, now);
    }
    line.group.trim(now);
  }

  std::erase_if(lines_, [](const auto& entry) {
    return !entry.second.list->is_in_line && !entry.second.group.has_jobs_running();
  });
}

Scheduler::Statistics Scheduler::statistics() const {
  Statistics statistics{.functions = index_.size(), .list_lookups = index_.lookups()};
  for (const auto& [wanted, known] : groups_) {
    statistics.tracked_accounts += known.group.tracked_accounts();
  }
  return statistics;
}

}  // namespace levee::queue
