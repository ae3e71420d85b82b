#include "queue/storage/function_queue.h"

#include "base/bytes.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// How many keys one call looks at after their limits have changed.
constexpr std::size_t kKeysPerVisit = 32;

constexpr Limits kNoLimits;

// When the limits let another job start; kNever until a slot is freed.
Time permitted_at(const Limits& limits, std::int64_t leased, const Meter& meter) {
  if (limits.concurrency && leased >= *limits.concurrency) {
    return kNever;
  }
  return limits.rate ? meter.ready_at(*limits.rate) : Time();
}

void take_slot(const Limits& limits, std::int64_t& leased, Meter& meter, Time now) {
  ++leased;
  if (limits.rate) {
    meter.charge(*limits.rate, now);
  }
}

}  // namespace

FunctionQueue::FunctionQueue(kv::Transaction& transaction, FunctionPath path,
                             FunctionSettings settings, Time now)
    : transaction_(transaction),
      path_(std::move(path)),
      settings_(settings),
      now_(now),
      function_records_(transaction),
      line_records_(transaction),
      record_(function_records_.open(keys::function(path_))),
      rotation_(transaction, path_, record_),
      was_ready_at_(outlook().ready_at) {
  // A key that is seated too early is found out on its turn. One that the old limits seated too
  // late, or not at all, has to be looked for.
  if (record_.seated_under != settings_.key_limits) {
    if (record_.seated_under != kNoLimits && record_.waiting > 0) {
      record_.reseat_from = "";
    }
    record_.seated_under = settings_.key_limits;
  }
}

Outlook FunctionQueue::outlook() const {
  if (record_.waiting == 0 || settings_.paused) {
    return {};
  }

  const std::optional<Seat> first = rotation_.first();
  const Time turn = record_.reseat_from ? Time() : first ? first->turn.at : kNever;

  Time waiting_since = first ? first->turn.at : now_;
  for (const Place& head : record_.unkeyed.heads) {
    waiting_since = std::min(waiting_since, head.due);
  }

  const Time permitted = permitted_at(settings_.limits, record_.leased, record_.meter);
  return {std::max(turn, permitted), waiting_since};
}

bool FunctionQueue::is_ready_sooner() const {
  return std::max(outlook().ready_at, now_) < was_ready_at_;
}

Time FunctionQueue::arrival_time() {
  record_.last_arrival = std::max(record_.last_arrival, now_);
  return record_.last_arrival;
}

void FunctionQueue::append(JobRecord& job) {
  Line& target = line(job.key);
  const bool is_newcomer = target.is_idle() && job.due <= now_;

  target.append(job, record_.bundles_opened);
  ++traffic_;
  ++record_.waiting;
  reseat(job.key);

  if (is_newcomer) {
    rotation_.welcome(job.key);
  }
}

void FunctionQueue::put_back(const JobRecord& job) {
  line(job.key).put_back(job);
  ++record_.waiting;
  reseat(job.key);
}

void FunctionQueue::remove(const JobRecord& job) {
  line(job.key).remove(job);
  if (--record_.waiting < 0) {
    throw kv::Damage(keys::function(path_), "a waiting job isn't counted");
  }
  reseat(job.key);
}

void FunctionQueue::restore(const JobRecord& job) {
  const std::int64_t bundle = job.arrival / kBundleSize;
  record_.bundles_opened = std::max(record_.bundles_opened, bundle + 1);

  if (job.stage == Stage::kDead) {
    ++record_.dead;
    return;
  }

  if (job.stage == Stage::kWaiting) {
    line(job.key).restore(job);
    ++record_.waiting;
  } else {
    ++line(job.key).record().leased;
    ++record_.leased;
  }
  reseat(job.key);
}

std::optional<Ticket> FunctionQueue::start_next() {
  if (outlook().ready_at > now_) {
    return std::nullopt;
  }
  reseat_some();

  const std::optional<std::string> newcomer = rotation_.take_newcomer();
  if (newcomer && ready_at(*newcomer) <= now_) {
    return start_from(*newcomer);
  }

  for (std::size_t visited = 0; visited < kKeysPerVisit; ++visited) {
    const std::optional<Seat> first = rotation_.first();
    if (!first || first->turn.at > now_) {
      break;
    }
    if (line(first->key).record().turn != first->turn) {
      throw kv::Damage(keys::seat(path_, first->turn), "a seat and its line disagree");
    }
    if (ready_at(first->key) <= now_) {
      return start_from(first->key);
    }
    reseat(first->key);
  }
  return std::nullopt;
}

Ticket FunctionQueue::start_from(const std::string& key) {
  Line& source = line(key);
  Ticket ticket = source.pop(now_);

  ++traffic_;
  --record_.waiting;
  take_slot(settings_.limits, record_.leased, record_.meter, now_);
  take_slot(limits_of(key), source.record().leased, source.record().meter, now_);

  // A line that is alone keeps its seat, which saves two writes.
  rotation_.note_turn(key);
  if (rotation_.is_contested()) {
    rotation_.seat(key, source.record(), kNever);
  }
  reseat(key);
  return ticket;
}

void FunctionQueue::free_slot(const std::string& key) {
  if (--record_.leased < 0 || --line(key).record().leased < 0) {
    throw kv::Damage(keys::function(path_), "a leased job holds a slot that isn't counted");
  }
  reseat(key);
}

Line& FunctionQueue::line(const std::string& key) {
  if (const auto open = lines_.find(key); open != lines_.end()) {
    return open->second;
  }

  LineRecord& record = key.empty() ? record_.unkeyed : line_records_.open(keys::line(path_, key));
  const bool is_strict = limits_of(key).concurrency == 1;
  return lines_.try_emplace(key, transaction_, keys::bundles(path_, key), record, is_strict)
      .first->second;
}

const Limits& FunctionQueue::limits_of(const std::string& key) const {
  return key.empty() ? kNoLimits : settings_.key_limits;
}

Time FunctionQueue::ready_at(const std::string& key) {
  Line& asked = line(key);
  const LineRecord& record = asked.record();
  return std::max(asked.due_at(), permitted_at(limits_of(key), record.leased, record.meter));
}

// Gives a line the seat that its jobs and limits call for. If it was ready and still is, it stays.
void FunctionQueue::reseat(const std::string& key) {
  LineRecord& record = line(key).record();
  const Time wanted = std::max(ready_at(key), now_);
  const Time seated = record.turn ? std::max(record.turn->at, now_) : kNever;

  if (wanted != seated) {
    rotation_.seat(key, record, wanted);
  }
}

void FunctionQueue::reseat_some() {
  if (!record_.reseat_from) {
    return;
  }

  const std::string prefix = keys::lines(path_);
  const kv::KeyRange rest{prefix + *record_.reseat_from, prefix_end(prefix)};
  const std::vector<kv::KeyValue> rows =
      transaction_.scan(rest, kKeysPerVisit, kv::Isolation::kSerializable);

  for (const kv::KeyValue& row : rows) {
    const std::string key = row.key.substr(prefix.size());
    reseat(key);
    record_.reseat_from = kv::key_after(key);
  }
  if (rows.size() < kKeysPerVisit) {
    record_.reseat_from.reset();
  }
}

void FunctionQueue::save(ShardId shard, Timers& timers) {
  for (auto& [key, open] : lines_) {
    open.save();
    if (open.is_idle()) {
      retire(open.record().meter, limits_of(key), key, timers);
    }
  }
  line_records_.save();
  save_pointer(shard);

  if (record_.waiting == 0 && record_.leased == 0) {
    retire(record_.meter, settings_.limits, "", timers);
    if (record_.dead == 0) {
      record_ = FunctionRecord{.meter = record_.meter};
    }
  }
  function_records_.save();
}

// A pointer is never later than the function's next job, whatever the settings become. So it
// ignores the function's own limits, and is due at once while key limits decide the turns.
void FunctionQueue::save_pointer(ShardId shard) {
  std::optional<Listing> wanted;
  if (record_.waiting > 0) {
    const std::optional<Seat> first = rotation_.first();
    const bool is_exact = first && record_.seated_under == kNoLimits && !record_.reseat_from;
    wanted = Listing{shard, is_exact ? first->turn.at : now_};
  }

  const std::optional<Listing>& listed = record_.pointer;
  const bool stays_due =
      wanted && listed && listed->shard == shard && std::max(wanted->due, listed->due) <= now_;
  if (stays_due || wanted == listed) {
    return;
  }

  if (listed) {
    transaction_.erase(keys::pointer({*listed, path_}));
  }
  if (wanted) {
    transaction_.put(keys::pointer({*wanted, path_}), "");
  }
  record_.pointer = wanted;
}

// Clears the meter of something idle, or has a timer come back when it has run down.
void FunctionQueue::retire(Meter& meter, const Limits& limits, const std::string& key,
                           Timers& timers) {
  const Time rested_at = limits.rate ? meter.rested_at(*limits.rate) : Time();
  if (rested_at <= now_) {
    meter = {};
  } else if (meter.reminder <= now_) {
    meter.reminder = rested_at;
    timers.set(rested_at, LineName{path_, key});
  }
}

}  // namespace levee::queue
