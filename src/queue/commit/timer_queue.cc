#include "queue/commit/timer_queue.h"

namespace levee::queue {

void TimerQueue::add(const TimerSummary& timer) {
  if (timers_.contains(timer.id)) {
    return;
  }

  const auto backlog = shortest_backlog(timer.accounts);
  unlist(backlog->second);
  backlog->second.timers.insert(timer.id);
  list(backlog->second);
  timers_.emplace(timer.id, Entry{backlog, timer.shard, timer.size});
  upcoming_.insert(timer.id);

  if (timers_.size() > capacity_) {
    const TimerId dropped = by_length_.rbegin()->second;
    first_dropped_ = std::min(first_dropped_.value_or(dropped), dropped);
    erase(dropped);
  }
}

void TimerQueue::erase(TimerId id) {
  const auto found = timers_.find(id);
  if (found == timers_.end()) {
    return;
  }

  Entry& entry = found->second;
  if (!due_.empty() && due_.begin()->second == id) {
    // It has had its turn. The virtual time moves on by each account's share, as in WF2Q+.
    const auto cost = static_cast<double>(entry.size);
    const double share = cost / static_cast<double>(backlogs_.size());
    virtual_time_ = std::max(virtual_time_ + share, due_.begin()->first - cost);
    due_.erase(due_.begin());
  } else {
    withdraw(id, entry);
    upcoming_.erase(id);
  }

  Backlog& backlog = entry.backlog->second;
  unlist(backlog);
  backlog.timers.erase(id);
  list(backlog);
  if (backlog.timers.empty()) {
    backlogs_.erase(entry.backlog);
  }
  timers_.erase(found);
}

std::vector<TimerQueue::DueTimer> TimerQueue::next_due(Time now, std::size_t budget) {
  advance(now);

  std::vector<DueTimer> next;
  for (auto due = due_.begin(); due != due_.end() && budget > 0; ++due) {
    const Entry& entry = timers_.at(due->second);
    next.push_back({due->second, entry.shard, entry.size});
    budget -= std::min(budget, entry.size);
  }
  return next;
}

Time TimerQueue::next_at() const {
  if (!due_.empty()) {
    return due_.begin()->second.at;
  }
  return std::min(upcoming_.empty() ? kNever : upcoming_.begin()->at,
                  first_dropped_ ? first_dropped_->at : kNever);
}

// A queue that stays full of timers for later must still make room for one that is due.
std::optional<TimerId> TimerQueue::refill_from(Time now) const {
  const bool has_room = timers_.size() <= capacity_ / 2;
  const bool is_held_up = first_dropped_ && first_dropped_->at <= now && due_.empty();
  return has_room || is_held_up ? first_dropped_ : std::nullopt;
}

void TimerQueue::refill(const TimerPage& page) {
  first_dropped_ = page.next;
  for (const TimerSummary& timer : page.timers) {
    add(timer);
  }
}

TimerQueue::Backlogs::iterator TimerQueue::shortest_backlog(
    const std::vector<std::string>& accounts) {
  if (accounts.empty()) {
    return backlogs_.try_emplace("").first;
  }

  auto shortest = backlogs_.end();
  for (const std::string& account : accounts) {
    const auto [backlog, is_new] = backlogs_.try_emplace(account);
    if (is_new) {
      return backlog;
    }
    if (shortest == backlogs_.end() ||
        backlog->second.timers.size() < shortest->second.timers.size()) {
      shortest = backlog;
    }
  }
  return shortest;
}

// These go before and after a change to a backlog.
void TimerQueue::unlist(const Backlog& backlog) {
  if (!backlog.timers.empty()) {
    by_length_.erase({backlog.timers.size(), *backlog.timers.rbegin()});
  }
}

void TimerQueue::list(const Backlog& backlog) {
  if (!backlog.timers.empty()) {
    by_length_.emplace(backlog.timers.size(), *backlog.timers.rbegin());
  }
}

// Gives each timer that has come due its finish time.
void TimerQueue::advance(Time now) {
  // If the clock has stepped back, a timer that was due may not be any more.
  if (now < std::exchange(advanced_to_, now)) {
    for (auto& [id, entry] : timers_) {
      withdraw(id, entry);
    }
  }

  while (!upcoming_.empty() && upcoming_.begin()->at <= now) {
    const TimerId id = upcoming_.extract(upcoming_.begin()).value();
    Entry& entry = timers_.at(id);
    double& last_finish = entry.backlog->second.last_finish;
    last_finish = std::max(last_finish, virtual_time_) + static_cast<double>(entry.size);
    entry.finish = last_finish;
    due_.emplace(last_finish, id);
  }
}

// Makes a timer that is due upcoming again, and refunds its account.
void TimerQueue::withdraw(const TimerId& id, Entry& entry) {
  if (entry.finish) {
    due_.erase({*entry.finish, id});
    entry.finish.reset();
    entry.backlog->second.last_finish -= static_cast<double>(entry.size);
    upcoming_.insert(id);
  }
}

}  // namespace levee::queue
