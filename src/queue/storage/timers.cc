#include "queue/storage/timers.h"

#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// Sorts before every timer of that time.
std::string timers_from(Time time) {
  return keys::timer({time, static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::min())});
}

}  // namespace

Timers::Timers(kv::Transaction& transaction, std::uint64_t first_number)
    : transaction_(transaction), records_(transaction), next_number_(first_number) {}

TimerId Timers::set(Time at, const JobName& job) {
  const OpenRecord& open = make_room(at);
  open.record->jobs.push_back(job);
  return open.id;
}

void Timers::set(Time at, const KeyQueueName& key_queue) {
  make_room(at).record->key_queues.push_back(key_queue);
}

void Timers::clear(const TimerId& id, const JobName& job) {
  std::vector<JobName>& jobs = records_.open(keys::timer(id)).jobs;
  if (const auto found = std::ranges::find(jobs, job); found != jobs.end()) {
    jobs.erase(found);
  }
}

bool Timers::lists(const TimerId& id, const JobName& job) {
  const std::vector<JobName>& jobs = records_.open(keys::timer(id)).jobs;
  return std::ranges::find(jobs, job) != jobs.end();
}

std::vector<TimerId> Timers::between(Time from, Time until, std::size_t limit) {
  const kv::KeyRange range{timers_from(from), timers_from(until + Duration(1))};

  // At snapshot, or every lease that another server grants would conflict with this.
  std::vector<TimerId> ids;
  for (const kv::KeyValue& row : transaction_.scan(range, limit, kv::Isolation::kSnapshot)) {
    ids.push_back(keys::timer_of(row.key));
  }
  return ids;
}

TimerRecord Timers::take(const TimerId& id) {
  return std::exchange(records_.open(keys::timer(id)), {});
}

void Timers::save() {
  records_.save();
  open_records_.clear();
}

const Timers::OpenRecord& Timers::make_room(Time at) {
  OpenRecord& open = open_records_[at];
  if (open.record == nullptr || open.size == kBundleSize) {
    const TimerId id{at, next_number_++};
    open = {id, &records_.create(keys::timer(id))};
  }

  ++open.size;
  earliest_set_ = std::min(earliest_set_, at);
  return open;
}

}  // namespace levee::queue
