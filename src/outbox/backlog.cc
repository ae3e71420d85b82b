#include "outbox/backlog.h"

#include <algorithm>

namespace levee::outbox {
namespace {

constexpr std::size_t kMaxBatchBytes = 4 << 20;

// An account's room is the free memory divided by one of these.
constexpr std::size_t kDivisorForWrites = 4;
constexpr std::size_t kDivisorForSweeps = 2;

}  // namespace

bool Batch::is_full() const {
  return items.size() >= queue::kMaxBatch || bytes >= kMaxBatchBytes;
}

bool Backlog::Account::add_next(Batch& batch, std::size_t& position) const {
  while (position < jobs.size()) {
    if (const JobRef& next = jobs[position++]; next.job()) {
      batch.items.push_back({next.entry, next.index, next.job()});
      batch.bytes += held_bytes(*next.job());
      return true;
    }
  }
  return false;
}

void Backlog::Account::trim() {
  while (!jobs.empty() && !jobs.front().job()) {
    jobs.pop_front();
  }
}

Backlog::Backlog(std::size_t max_bytes, std::function<void()> on_room, Metrics& metrics)
    : max_bytes_(max_bytes),
      on_room_(std::move(on_room)),
      waiting_jobs_(metrics.gauge("levee_outbox_waiting_jobs",
                                  "Messages' jobs that wait in memory for the queue.")),
      relayed_jobs_(metrics.counter("levee_outbox_relayed_jobs_total",
                                    "Messages' jobs that the queue has accepted.")) {}

bool Backlog::holds(const std::string& channel, messages::Version version) const {
  const auto found = channels_.find(channel);
  return found != channels_.end() && found->second.entries.contains(version);
}

bool Backlog::add(EntryPtr entry, Source source) {
  const auto erased = erased_through_.find(entry->channel);
  const bool is_erased = erased != erased_through_.end() && entry->stored.version <= erased->second;
  if (is_erased || holds(entry->channel, entry->stored.version)) {
    return true;
  }
  if (!has_room_for(*entry, source)) {
    return false;
  }

  for (std::size_t index = 0; index < entry->jobs.size(); ++index) {
    const queue::NewJob& job = *entry->jobs[index];
    const auto [account, is_new] = accounts_.try_emplace(job.path.account);
    if (is_new) {
      unclaimed_.push_back(account->first);
      unclaimed_added_.notify_all();
    }

    account->second.jobs.push_back({entry, index});
    account->second.bytes += held_bytes(job);
    bytes_ += held_bytes(job);
  }
  waiting_jobs_.Increment(static_cast<double>(entry->jobs.size()));

  EntryPtr& slot = channels_[entry->channel].entries[entry->stored.version];
  slot = std::move(entry);
  return true;
}

bool Backlog::has_room_for(const HeldEntry& entry, Source source) {
  std::size_t wanted = 0;
  for (const JobPtr& job : entry.jobs) {
    wanted += held_bytes(*job);
  }
  const std::size_t room =
      (max_bytes_ - bytes_) / (source == Source::kWrite ? kDivisorForWrites : kDivisorForSweeps);

  bool has_room = wanted <= room;
  for (const JobPtr& job : entry.jobs) {
    const auto found = accounts_.find(job->path.account);
    if (found != accounts_.end() && found->second.bytes + wanted > room) {
      found->second.has_room_at_bytes = found->second.bytes / 2;
      has_room = false;
    }
  }
  return has_room;
}

void Backlog::keep_only(const messages::OwnsChannel& owns) {
  std::erase_if(channels_, [&](const auto& channel) {
    if (owns(channel.first)) {
      return false;
    }

    for (const auto& [version, entry] : channel.second.entries) {
      remove_jobs(*entry);
    }
    return true;
  });
}

void Backlog::drop_erased(const std::string& channel, messages::Version through) {
  messages::Version& highest = erased_through_.try_emplace(channel, through).first->second;
  highest = std::max(highest, through);

  const auto found = channels_.find(channel);
  if (found == channels_.end()) {
    return;
  }

  const auto is_erased = [&](const EntryPtr& entry) { return entry->stored.version <= through; };
  auto& [entries, changed] = found->second;
  for (const auto& [version, entry] : entries) {
    if (is_erased(entry)) {
      remove_jobs(*entry);
    }
  }

  std::erase_if(changed, is_erased);
  std::erase_if(entries, [&](const auto& held) { return is_erased(held.second); });
  if (entries.empty()) {
    channels_.erase(found);
  }
}

void Backlog::remove_jobs(HeldEntry& entry) {
  for (std::size_t index = 0; index < entry.jobs.size(); ++index) {
    if (entry.jobs[index]) {
      remove_job(entry, index);
    }
  }
}

void Backlog::remove_job(HeldEntry& entry, std::size_t index) {
  const JobPtr job = std::exchange(entry.jobs[index], nullptr);
  Account& account = accounts_.at(job->path.account);
  account.bytes -= held_bytes(*job);
  bytes_ -= held_bytes(*job);
  waiting_jobs_.Decrement();

  if (account.has_room_at_bytes && account.bytes <= *account.has_room_at_bytes) {
    account.has_room_at_bytes.reset();
    on_room_();
  }
}

void Backlog::release(const std::string& account) {
  const auto found = accounts_.find(account);
  found->second.trim();

  if (found->second.jobs.empty()) {
    // An entry may have been refused after the account's last job had gone.
    if (found->second.has_room_at_bytes) {
      on_room_();
    }
    accounts_.erase(found);
  } else {
    unclaimed_.push_back(account);
    unclaimed_added_.notify_all();
  }
}

Batch Backlog::claim_shared_batch() {
  struct Turn {
    const Account* account = nullptr;
    std::size_t position = 0;
  };

  Batch batch;
  std::deque<Turn> turns;
  while (!batch.is_full() && (!unclaimed_.empty() || !turns.empty())) {
    if (!unclaimed_.empty()) {
      batch.accounts.push_back(std::move(unclaimed_.front()));
      unclaimed_.pop_front();
      turns.push_front({&accounts_.at(batch.accounts.back())});
    }

    Turn turn = turns.front();
    turns.pop_front();
    if (turn.account->add_next(batch, turn.position)) {
      turns.push_back(turn);
    }
  }
  return batch;
}

Batch Backlog::batch_of(const std::string& account) {
  Account& waiting = accounts_.at(account);
  waiting.trim();

  Batch batch{.accounts = {account}};
  std::size_t position = 0;
  while (!batch.is_full() && waiting.add_next(batch, position)) {
  }
  return batch;
}

void Backlog::accept(const Batch::Item& item) {
  // The entry may have been forgotten during the call.
  if (item.entry->jobs[item.index]) {
    remove_job(*item.entry, item.index);
    mark_changed(item.entry);
    relayed_jobs_.Increment();
  }
}

std::vector<std::string> Backlog::changed_channels() const {
  std::vector<std::string> names;
  for (const auto& [name, channel] : channels_) {
    if (!channel.changed.empty()) {
      names.push_back(name);
    }
  }
  return names;
}

std::vector<EntryPtr> Backlog::take_changed(const std::string& channel) {
  const auto found = channels_.find(channel);
  if (found == channels_.end()) {
    return {};
  }

  for (const EntryPtr& entry : found->second.changed) {
    entry->has_changed = false;
  }
  return std::exchange(found->second.changed, {});
}

void Backlog::erase(const EntryPtr& entry) {
  if (Channel* const channel = holder_of(entry)) {
    channel->entries.erase(entry->stored.version);
    if (channel->entries.empty()) {
      channels_.erase(entry->channel);
    }
  }
}

void Backlog::mark_changed(const EntryPtr& entry) {
  if (Channel* const channel = entry->has_changed ? nullptr : holder_of(entry)) {
    entry->has_changed = true;
    channel->changed.push_back(entry);
  }
}

Backlog::Channel* Backlog::holder_of(const EntryPtr& entry) {
  const auto channel = channels_.find(entry->channel);
  if (channel == channels_.end()) {
    return nullptr;
  }

  const auto held = channel->second.entries.find(entry->stored.version);
  const bool is_held = held != channel->second.entries.end() && held->second == entry;
  return is_held ? &channel->second : nullptr;
}

}  // namespace levee::outbox
