#include "queue/scheduler/function_index.h"

namespace levee::queue {

bool KnownAccount::ByName::operator()(const KnownFunction* left, const KnownFunction* right) const {
  return left->list == right->list ? left->environment < right->environment
                                   : left->list->name < right->list->name;
}

bool KnownAccount::ByName::operator()(const KnownFunction* left, std::string_view right) const {
  return left->list->name < right;
}

bool KnownAccount::ByName::operator()(std::string_view left, const KnownFunction* right) const {
  return left < right->list->name;
}

KnownFunction* FunctionIndex::find(const PathView& path) const {
  const auto found = functions_.find(path);
  return found == functions_.end() ? nullptr : found->get();
}

KnownFunction& FunctionIndex::add(const FunctionPath& path) {
  auto function = std::make_unique<KnownFunction>();
  function->account = &account(path.account);
  function->environment = path.environment;
  function->list = list(path.function);

  ++function->account->function_count;
  return **functions_.insert(std::move(function)).first;
}

void FunctionIndex::erase(KnownFunction& function) {
  KnownAccount& owner = *function.account;
  functions_.erase(
      functions_.find(PathView(owner.name, function.environment, function.list->name)));

  if (--owner.function_count == 0) {
    parked_.erase(owner.name);
    accounts_.erase(accounts_.find(owner.name));
  }
}

KnownAccount& FunctionIndex::account(const std::string& name) {
  if (const auto known = accounts_.find(name); known != accounts_.end()) {
    return *known->second;
  }

  auto created = std::make_unique<KnownAccount>();
  created->name = name;
  const std::string_view key = created->name;
  return *accounts_.emplace(key, std::move(created)).first->second;
}

std::shared_ptr<ReadyList> FunctionIndex::list(std::string_view name) {
  if (const auto known = lists_.find(name); known != lists_.end()) {
    return known->second->shared_from_this();
  }

  std::shared_ptr<ReadyList> created(new ReadyList, [this](const ReadyList* unused) {
    lists_.erase(unused->name);
    delete unused;
  });
  created->name = name;
  lists_.emplace(created->name, created.get());
  last_created_ = created;
  return created;
}

void FunctionIndex::set_readiness(KnownFunction& function, const Readiness& readiness, Time now) {
  const Time old_ready_at = std::exchange(function.readiness, readiness).ready_at;
  const bool was_ready = std::exchange(function.is_ready, readiness.ready_at <= now);
  if (was_ready && function.is_ready) {
    return;
  }

  if (was_ready) {
    take_out(function);
    function.account->ready.erase(&function);
  } else if (old_ready_at != kNever) {
    sleepers_.erase({old_ready_at, function.arrival});
  }

  if (function.is_ready) {
    append(function, now);
    function.account->ready.insert(&function);
  } else if (readiness.ready_at != kNever) {
    function.arrival = ++last_sleeper_;
    sleepers_[{readiness.ready_at, function.arrival}] = &function;
  }
}

KnownFunction* FunctionIndex::first_sleeper() const {
  return sleepers_.empty() ? nullptr : sleepers_.begin()->second;
}

KnownFunction* FunctionIndex::newest_up_to(const ReadyList& list, Arrival limit) {
  ++lookups_;
  const auto newer = list.functions.upper_bound(limit);
  return newer == list.functions.begin() ? nullptr : std::prev(newer)->second;
}

void FunctionIndex::append(KnownFunction& function, Time now) {
  ReadyList& target = *function.list;
  note_change(target);

  function.arrival = last_arrival_;
  function.arrived_at = now;
  target.functions.emplace_hint(target.functions.end(), function.arrival, &function);
}

void FunctionIndex::take_out(KnownFunction& function) {
  if (function.withheld.is_linked()) {
    function.withheld.unlink();
  } else {
    function.list->functions.erase(function.arrival);
  }
}

void FunctionIndex::note_change(ReadyList& list) {
  list.last_change = ++last_arrival_;
  list.by_last_change.unlink();
  by_last_change_.push_front(list);
}

void FunctionIndex::note_resumption(ReadyList& list, Time now) {
  note_change(list);
  list.last_resumption = last_arrival_;
  list.resumed_at = now;
}

void FunctionIndex::set_in_line(ReadyList& list, bool is_in_line, Time now) {
  list.is_in_line = is_in_line;
  note_resumption(list, now);
}

ReadyList& FunctionIndex::pause(const std::string& name) {
  ReadyList& paused = *(paused_[name] = list(name));
  paused.is_paused = true;
  return paused;
}

void FunctionIndex::resume(const std::string& name, Time now) {
  if (const auto paused = paused_.extract(name)) {
    paused.mapped()->is_paused = false;
    note_resumption(*paused.mapped(), now);
  }
}

void FunctionIndex::resume_all(Time now) {
  while (!paused_.empty()) {
    resume(paused_.begin()->first, now);
  }
}

void FunctionIndex::park(const std::string& account) {
  if (const auto known = accounts_.find(account); known != accounts_.end()) {
    known->second->is_parked = true;
    parked_.try_emplace(known->first);
  }
}

void FunctionIndex::unpark(std::string_view account, Time now) {
  const auto parked = parked_.find(account);
  if (parked == parked_.end()) {
    return;
  }

  accounts_.at(account)->is_parked = false;
  while (!parked->second.empty()) {
    requeue(parked->second.front(), now);
  }
  parked_.erase(parked);
}

void FunctionIndex::unpark_all(Time now) {
  while (!parked_.empty()) {
    unpark(parked_.begin()->first, now);
  }
}

void FunctionIndex::requeue(KnownFunction& function, Time now) {
  if (function.account->is_parked) {
    withhold(function);
  } else {
    take_out(function);
    append(function, now);
  }
}

void FunctionIndex::withhold(KnownFunction& function) {
  take_out(function);
  parked_.at(function.account->name).push_back(function);
}

}  // namespace levee::queue
