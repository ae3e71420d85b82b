#include "queue/operations/function_counts.h"

#include "base/bytes.h"
#include "kv/codec.h"
#include "queue/storage/delayed_counts.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kAccountsPerSnapshot = 64;

// For a function with more keys than this, the age of its oldest ready job is a lower bound.
constexpr std::size_t kMaxKeyQueuesRead = 1000;

Time first_due(const KeyQueueRecord& key_queue) {
  Time due = kNever;
  for (const BundlePosition& head : key_queue.heads) {
    due = std::min(due, head.due);
  }
  return due;
}

// A key with waiting jobs has a turn, unless its slots are in use.
bool may_have_keyed_jobs(const FunctionRecord& function) {
  return function.round_robin.key_count > 0 || function.leased > function.unkeyed.leased;
}

Time first_due(kv::Reader& reader, const FunctionPath& path, const FunctionRecord& function) {
  Time due = first_due(function.unkeyed);
  if (function.waiting > 0 && may_have_keyed_jobs(function)) {
    for (const kv::KeyValue& row : reader.scan(kv::KeyRange::starting_with(keys::key_queues(path)),
                                               kMaxKeyQueuesRead, kv::Isolation::kSnapshot)) {
      const auto key_queue = kv::try_decode<KeyQueueRecord>(row.value);
      due = std::min(due, key_queue ? first_due(*key_queue) : kNever);
    }
  }
  return due;
}

void add_function_record(kv::Reader& reader, const kv::KeyValue& row, FunctionCounts& counts) {
  const FunctionPath path = keys::key_queue_of(row.key).path;
  const auto function = kv::try_decode<FunctionRecord>(row.value).value_or(FunctionRecord{});
  const Counts jobs{.ready = function.waiting,
                    .leased = function.leased,
                    .dead = function.dead,
                    .blocked = function.blocked};
  if (jobs != Counts{}) {
    counts.add(path.function, {jobs, first_due(reader, path, function)});
  }
}

// The accounts must be in order.
void add_jobs_of(kv::Reader& reader, std::span<const std::string> accounts, Time now,
                 Readahead readahead, FunctionCounts& counts) {
  // An account's delayed counts, in two ranges, and then its functions.
  constexpr std::size_t kRangesPerAccount = 3;

  std::vector<kv::KeyRange> ranges;
  ranges.reserve(kRangesPerAccount * accounts.size());
  for (const std::string& account : accounts) {
    std::ranges::move(DelayedCounts::ranges_after(account, now), std::back_inserter(ranges));
    ranges.push_back(kv::KeyRange::starting_with(keys::functions(account)));
  }

  scan_ranges(reader, ranges, readahead, [&](std::size_t range, const kv::KeyValue& row) {
    if (range % kRangesPerAccount == kRangesPerAccount - 1) {
      add_function_record(reader, row, counts);
    } else if (const auto delayed = kv::try_decode<std::int64_t>(row.value)) {
      counts.add(keys::path_of_delayed_count(row.key).function,
                 {.counts = {.scheduled = *delayed, .ready = -*delayed}});
    }
  });
}

bool pauses_function(std::string_view stored_defaults) {
  const auto defaults = kv::try_decode<FunctionDefaults>(stored_defaults);
  return defaults && defaults->applied_to({}).paused;
}

}  // namespace

// Once it is full, its last name only moves down. So a function that it keeps has missed nothing.
void FunctionCounts::add(const std::string& function, const Entry& entry) {
  if (function < first_) {
    return;
  }

  Entry& sum = entries_[function];
  sum.counts.scheduled += entry.counts.scheduled;
  sum.counts.ready += entry.counts.ready;
  sum.counts.leased += entry.counts.leased;
  sum.counts.dead += entry.counts.dead;
  sum.counts.blocked += entry.counts.blocked;
  sum.ready_since = std::min(sum.ready_since, entry.ready_since);
  sum.paused = sum.paused || entry.paused;

  if (entries_.size() > capacity_) {
    entries_.erase(std::prev(entries_.end()));
  }
}

void FunctionCounts::add(const FunctionCounts& other) {
  for (const auto& [function, entry] : other.entries_) {
    add(function, entry);
  }
}

std::optional<FunctionCounts> FunctionCounts::part(const std::string& first,
                                                   std::size_t capacity) const {
  FunctionCounts later(first, capacity);
  for (auto entry = entries_.lower_bound(first);
       entry != entries_.end() && later.entries_.size() < capacity; ++entry) {
    later.entries_.insert(*entry);
  }

  const bool is_whole = later.entries_.size() == capacity || entries_.size() < capacity_;
  return is_whole ? std::optional(std::move(later)) : std::nullopt;
}

void count_account_functions(kv::Reader& reader, const std::string& account, Time now,
                             FunctionCounts& counts) {
  add_jobs_of(reader, {&account, 1}, now, Readahead::kOff, counts);

  std::vector<std::string> functions;
  std::vector<std::string> defaults_keys;
  for (const auto& [function, entry] : counts.entries()) {
    functions.push_back(function);
    defaults_keys.push_back(keys::defaults(function));
  }

  const bool is_paused = kv::load<AccountRecord>(reader, keys::account(account)).settings.paused;
  const std::vector<kv::Value> defaults = reader.get_many(defaults_keys);
  for (std::size_t index = 0; index < functions.size(); ++index) {
    counts.add(functions[index],
               {.paused = is_paused || pauses_function(defaults[index].value_or(""))});
  }

  const auto own_settings = kv::KeyRange::starting_with(keys::all_function_settings(account));
  reader.for_each(own_settings, [&](const kv::KeyValue& row) {
    const std::string function = keys::key_queue_of(row.key).path.function;
    const auto settings = kv::try_decode<FunctionSettings>(row.value);
    if (settings && settings->paused && counts.entries().contains(function)) {
      counts.add(function, {.paused = true});
    }
    return true;
  });
}

std::optional<std::string> count_some_functions(kv::Reader& reader,
                                                const std::string& first_account, Time now,
                                                Readahead readahead, FunctionCounts& counts) {
  const std::string prefix = keys::accounts();
  const std::vector<kv::KeyValue> rows =
      reader.scan({keys::account(first_account), prefix_end(prefix)}, kAccountsPerSnapshot,
                  kv::Isolation::kSnapshot);
  const bool has_repairs = reader.get(keys::repair_flag()).has_value();

  std::vector<std::string> served;
  for (const kv::KeyValue& row : rows) {
    std::string account = row.key.substr(prefix.size());
    const auto record = kv::try_decode<AccountRecord>(row.value);
    if (record && record->is_served() && !(has_repairs && reader.get(keys::repair(account)))) {
      served.push_back(std::move(account));
    }
  }
  add_jobs_of(reader, served, now, readahead, counts);

  if (rows.size() < kAccountsPerSnapshot) {
    return std::nullopt;
  }
  return kv::key_after(rows.back().key.substr(prefix.size()));
}

void add_functions_with_defaults(kv::Reader& reader, FunctionCounts& counts) {
  const std::string prefix = keys::defaults("");
  for (const kv::KeyValue& row : reader.scan({keys::defaults(counts.first()), prefix_end(prefix)},
                                             counts.capacity(), kv::Isolation::kSnapshot)) {
    counts.add(row.key.substr(prefix.size()), {.paused = pauses_function(row.value)});
  }
}

}  // namespace levee::queue
