#include "queue/storage/timers.h"

#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// A page ends after this many scans, or with the scan that brings it to this size.
constexpr std::size_t kTimersPerScan = 128;
constexpr std::size_t kScansPerTimerPage = 8;
constexpr std::size_t kTimerPageBytes = 512 << 10;

TimerSummary summary_of_timer(const TimerId& id, const TimerRecord& record) {
  TimerSummary summary{id, record.kind, record.shard, std::max<std::size_t>(record.size(), 1)};
  const auto add = [&accounts = summary.accounts](const std::string& account) {
    if (accounts.empty() || accounts.back() != account) {
      accounts.push_back(account);
    }
  };

  for (const JobName& job : record.jobs) {
    add(job.account);
  }
  for (const KeyQueueName& key_queue : record.key_queues) {
    add(key_queue.path.account);
  }
  for (const TaskName& task : record.tasks) {
    add(task.account);
  }
  return summary;
}

TimerKind kind_of_timer_for(const JobRecord& job) {
  if (job.stage == Stage::kWaiting || job.stage == Stage::kBlocked) {
    return TimerKind::kBackground;
  }
  return job.has_ended() ? TimerKind::kCleanUp : TimerKind::kExpiry;
}

}  // namespace

TimerId first_timer_at(Time time) {
  return {time, static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::min())};
}

TimerPage read_timer_page(kv::Reader& reader, const TimerId& from, const TimerId& until) {
  TimerPage page{.next = from};
  std::size_t bytes = 0;

  for (std::size_t scans = 0; page.next && scans < kScansPerTimerPage && bytes < kTimerPageBytes;
       ++scans) {
    // At snapshot, or every lease that another server grants would conflict with this.
    std::vector<kv::KeyValue> rows = reader.scan({keys::timer(*page.next), keys::timer(until)},
                                                 kTimersPerScan + 1, kv::Isolation::kSnapshot);
    page.next.reset();
    if (rows.size() > kTimersPerScan) {
      page.next = keys::timer_of(rows.back().key);
      rows.pop_back();
    }

    for (const kv::KeyValue& row : rows) {
      const auto record = kv::try_decode<TimerRecord>(row.value).value_or(TimerRecord{});
      page.timers.push_back(summary_of_timer(keys::timer_of(row.key), record));
      bytes += row.key.size() + row.value.size();
    }
  }
  return page;
}

Timers::Timers(kv::Transaction& transaction, std::uint64_t first_number, ShardOf shard_of)
    : transaction_(transaction),
      shard_of_(std::move(shard_of)),
      records_(transaction),
      next_number_(first_number) {}

TimerId Timers::set(Time at, const JobRecord& job) {
  const NewRecord& open = make_room(at, kind_of_timer_for(job), job.name.account);
  open.record->jobs.push_back(job.name);
  return open.id;
}

void Timers::set(Time at, const KeyQueueName& key_queue) {
  make_room(at, TimerKind::kCleanUp, key_queue.path.account)
      .record->key_queues.push_back(key_queue);
}

TimerId Timers::set(Time at, const TaskName& task) {
  const NewRecord& open = make_room(at, TimerKind::kBackground, task.account);
  open.record->tasks.push_back(task);
  return open.id;
}

template <class Name>
void Timers::remove(const TimerId& id, std::vector<Name> TimerRecord::* list, const Name& name) {
  TimerRecord& record = records_.open(keys::timer(id));
  std::vector<Name>& names = record.*list;
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    return;
  }

  names.erase(found);
  if (record.size() == 0) {
    record = {};
    changes_.erased.push_back(id);
  }
}

void Timers::clear(const TimerId& id, const JobName& job) {
  remove(id, &TimerRecord::jobs, job);
}

void Timers::clear(const TimerId& id, const TaskName& task) {
  remove(id, &TimerRecord::tasks, task);
}

bool Timers::lists(const TimerId& id, const JobName& job) {
  const std::vector<JobName>& jobs = records_.open(keys::timer(id)).jobs;
  return std::ranges::find(jobs, job) != jobs.end();
}

bool Timers::lists(const TimerId& id, const TaskName& task) {
  const std::vector<TaskName>& tasks = records_.open(keys::timer(id)).tasks;
  return std::ranges::find(tasks, task) != tasks.end();
}

void Timers::charge(const std::string& account, Time at, std::size_t work) {
  const auto group = new_records_.find({at, TimerKind::kBackground, account});
  if (group != new_records_.end()) {
    group->second.back().charged += work;
  }
}

std::vector<TimerRecord> Timers::take(std::span<const TimerId> ids) {
  std::vector<std::string> timer_keys;
  std::ranges::transform(ids, std::back_inserter(timer_keys), keys::timer);
  transaction_.prefetch(timer_keys);

  std::vector<TimerRecord> taken;
  taken.reserve(ids.size());
  for (const std::string& key : timer_keys) {
    taken.push_back(std::exchange(records_.open(key), {}));
  }
  changes_.erased.insert(changes_.erased.end(), ids.begin(), ids.end());
  return taken;
}

void Timers::save() {
  for (const auto& [group, records] : new_records_) {
    for (const NewRecord& made : records) {
      if (made.record->size() > 0) {
        changes_.set.push_back(summary_of_timer(made.id, *made.record));
        changes_.set.back().size += made.charged;
      }
    }
  }
  new_records_.clear();
  records_.save();
}

// A record that has been emptied is not filled again, because it already counts as erased.
const Timers::NewRecord& Timers::make_room(Time at, TimerKind kind, const std::string& account) {
  std::vector<NewRecord>& records =
      new_records_[{at, kind, kind == TimerKind::kBackground ? account : std::string()}];
  if (records.empty() || records.back().size == kBundleSize || records.back().record->size() == 0) {
    const TimerId id{at, next_number_++};
    TimerRecord& record = records_.create(keys::timer(id));
    record = {.kind = kind, .shard = shard_of_(account)};
    records.push_back({id, &record});
  }

  ++records.back().size;
  return records.back();
}

}  // namespace levee::queue
