#include "queue/storage/function_queue.h"

#include "base/bytes.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// How many keys one call looks at after their limits have changed.
constexpr std::size_t kKeysPerVisit = 32;

constexpr JobLimits kNoLimits;

// When the limits let another job start; kNever until a slot is freed.
Time permitted_at(const JobLimits& limits, std::int64_t leased, const TokenBucket& token_bucket) {
  if (limits.concurrency && leased >= *limits.concurrency) {
    return kNever;
  }
  return limits.rate ? token_bucket.ready_at(*limits.rate) : Time();
}

void take_slot(const JobLimits& limits, std::int64_t& leased, TokenBucket& token_bucket, Time now) {
  ++leased;
  if (limits.rate) {
    token_bucket.take(*limits.rate, now);
  }
}

}  // namespace

FunctionQueue::FunctionQueue(kv::Transaction& transaction, FunctionPath path,
                             FunctionSettings settings, Time now)
    : transaction_(transaction),
      path_(std::move(path)),
      settings_(settings),
      now_(now),
      record_key_(keys::function(path_)),
      open_record_(transaction, record_key_),
      key_queue_records_(transaction),
      record_(open_record_.get()),
      round_robin_(transaction, path_, record_),
      initial_ready_at_(readiness().ready_at),
      initial_backlog_(record_.waiting + record_.blocked) {
  // The key limits may have changed. A key whose turn is now too early is checked again when that
  // turn comes. Keys to which the old limits gave too late a turn, or none, must be searched for.
  if (record_.turn_limits != settings_.key_limits) {
    if (record_.turn_limits != kNoLimits && record_.waiting > 0) {
      record_.review_from = "";
    }
    record_.turn_limits = settings_.key_limits;
  }
}

Readiness FunctionQueue::readiness() const {
  if (record_.waiting == 0 || settings_.paused) {
    return {};
  }

  const std::optional<KeyTurn> first = round_robin_.first();
  const Time turn = record_.review_from ? Time() : first ? first->turn.at : kNever;

  Time waiting_since = first ? first->turn.at : now_;
  for (const BundlePosition& head : record_.unkeyed.heads) {
    waiting_since = std::min(waiting_since, head.due);
  }

  const Time permitted = permitted_at(settings_.limits, record_.leased, record_.token_bucket);
  return {std::max(turn, permitted), waiting_since};
}

bool FunctionQueue::is_ready_sooner() const {
  return std::max(readiness().ready_at, now_) < initial_ready_at_;
}

std::int64_t FunctionQueue::backlog_change() const {
  return record_.waiting + record_.blocked - initial_backlog_;
}

Time FunctionQueue::arrival_time() {
  record_.last_arrival = std::max(record_.last_arrival, now_);
  return record_.last_arrival;
}

void FunctionQueue::append(JobRecord& job) {
  KeyQueue& target = key_queue(job.key);
  const bool is_new_key = target.is_idle() && job.due <= now_;

  target.append(job, record_.bundles_opened);
  ++traffic_;
  ++record_.waiting;
  update_turn(job.key);

  if (is_new_key) {
    round_robin_.add_new_key(job.key);
  }
}

void FunctionQueue::put_back(const JobRecord& job) {
  key_queue(job.key).put_back(job);
  ++record_.waiting;
  update_turn(job.key);
}

void FunctionQueue::remove(const JobRecord& job) {
  key_queue(job.key).remove(job);
  if (--record_.waiting < 0) {
    throw kv::Damage(record_key_, "a waiting job isn't counted");
  }
  update_turn(job.key);
}

void FunctionQueue::restore(const JobRecord& job) {
  const std::int64_t bundle = job.arrival / kBundleSize;
  record_.bundles_opened = std::max(record_.bundles_opened, bundle + 1);

  if (job.stage == Stage::kDead) {
    ++record_.dead;
    return;
  }
  if (job.stage == Stage::kBlocked) {
    ++record_.blocked;
    return;
  }

  // The clock that stamped it may be ahead of this one, and later jobs must not overtake it.
  if (!job.is_counted_as_delayed) {
    record_.last_arrival = std::max(record_.last_arrival, job.due);
  }

  if (job.stage == Stage::kWaiting) {
    key_queue(job.key).restore(job);
    ++record_.waiting;
  } else {
    ++key_queue(job.key).record().leased;
    ++record_.leased;
  }
  update_turn(job.key);
}

std::optional<QueuedJobRef> FunctionQueue::start_next() {
  if (readiness().ready_at > now_) {
    return std::nullopt;
  }
  review_some_turns();

  const std::optional<std::string> new_key = round_robin_.take_new_key();
  if (new_key && ready_at(*new_key) <= now_) {
    return start_from(*new_key);
  }

  for (std::size_t visited = 0; visited < kKeysPerVisit; ++visited) {
    const std::optional<KeyTurn> first = round_robin_.first();
    if (!first || first->turn.at > now_) {
      break;
    }
    if (key_queue(first->key).record().turn != first->turn) {
      throw kv::Damage(keys::key_turn(path_, first->turn), "a key's turn and its queue disagree");
    }
    if (ready_at(first->key) <= now_) {
      return start_from(first->key);
    }
    update_turn(first->key);
  }
  return std::nullopt;
}

QueuedJobRef FunctionQueue::start_from(const std::string& key) {
  KeyQueue& source = key_queue(key);
  QueuedJobRef ref = source.pop(now_);

  ++traffic_;
  --record_.waiting;
  take_slot(settings_.limits, record_.leased, record_.token_bucket, now_);
  take_slot(limits_of(key), source.record().leased, source.record().token_bucket, now_);

  // A key queue goes to the back after its turn. One that is alone stays, which saves two writes.
  round_robin_.note_served(key);
  if (round_robin_.has_several_turns()) {
    round_robin_.set_turn(key, source.record(), kNever);
  }
  update_turn(key);
  return ref;
}

void FunctionQueue::free_slot(const std::string& key) {
  if (--record_.leased < 0 || --key_queue(key).record().leased < 0) {
    throw kv::Damage(record_key_, "a leased job holds a slot that isn't counted");
  }
  update_turn(key);
}

KeyQueue& FunctionQueue::key_queue(const std::string& key) {
  if (const auto open = key_queues_.find(key); open != key_queues_.end()) {
    return open->second;
  }

  KeyQueueRecord& record =
      key.empty() ? record_.unkeyed : key_queue_records_.open(keys::key_queue(path_, key));
  const bool is_strict = limits_of(key).concurrency == 1;
  return key_queues_.try_emplace(key, transaction_, keys::bundles(path_, key), record, is_strict)
      .first->second;
}

const JobLimits& FunctionQueue::limits_of(const std::string& key) const {
  return key.empty() ? kNoLimits : settings_.key_limits;
}

Time FunctionQueue::ready_at(const std::string& key) {
  KeyQueue& queue = key_queue(key);
  const KeyQueueRecord& record = queue.record();
  return std::max(queue.due_at(), permitted_at(limits_of(key), record.leased, record.token_bucket));
}

// Gives a key queue the turn that its jobs and limits call for. If it was ready and still is, it
// keeps its position.
void FunctionQueue::update_turn(const std::string& key) {
  KeyQueueRecord& record = key_queue(key).record();
  const Time wanted = std::max(ready_at(key), now_);
  const Time current = record.turn ? std::max(record.turn->at, now_) : kNever;

  if (wanted != current) {
    round_robin_.set_turn(key, record, wanted);
  }
}

// After a change of the key limits, brings the turns of the next few keys up to date.
void FunctionQueue::review_some_turns() {
  if (!record_.review_from) {
    return;
  }

  const std::string prefix = keys::key_queues(path_);
  const kv::KeyRange rest{prefix + *record_.review_from, prefix_end(prefix)};
  const std::vector<kv::KeyValue> rows =
      transaction_.scan(rest, kKeysPerVisit, kv::Isolation::kSerializable);

  for (const kv::KeyValue& row : rows) {
    const std::string key = row.key.substr(prefix.size());
    update_turn(key);
    record_.review_from = kv::key_after(key);
  }
  if (rows.size() < kKeysPerVisit) {
    record_.review_from.reset();
  }
}

void FunctionQueue::save(ShardId shard, Timers& timers) {
  for (auto& [key, open] : key_queues_) {
    open.save();
    if (open.is_idle()) {
      clean_up_bucket(open.record().token_bucket, limits_of(key), key, timers);
    }
  }
  key_queue_records_.save();
  save_pointer(shard);

  if (record_.waiting == 0 && record_.leased == 0) {
    clean_up_bucket(record_.token_bucket, settings_.limits, "", timers);
    if (record_.dead == 0 && record_.blocked == 0) {
      record_ = FunctionRecord{.token_bucket = record_.token_bucket};
    }
  }
  open_record_.save(transaction_, record_key_);
}

// A pointer must never be later than the function's next job, however the settings change. So it
// ignores the function's own limits, and is due at once while key limits decide the turns.
void FunctionQueue::save_pointer(ShardId shard) {
  std::optional<PointerPosition> wanted;
  if (record_.waiting > 0) {
    const std::optional<KeyTurn> first = round_robin_.first();
    const bool is_exact = first && record_.turn_limits == kNoLimits && !record_.review_from;
    wanted = PointerPosition{shard, is_exact ? first->turn.at : now_};
  }

  const std::optional<PointerPosition>& stored = record_.pointer;
  const bool stays_due =
      wanted && stored && stored->shard == shard && std::max(wanted->due, stored->due) <= now_;
  if (stays_due || wanted == stored) {
    return;
  }

  if (stored) {
    transaction_.erase(keys::pointer({*stored, path_}));
  }
  if (wanted) {
    transaction_.put(keys::pointer({*wanted, path_}), "");
  }
  record_.pointer = wanted;
}

// Clears the token bucket of an idle function or key if it is full again. Otherwise it sets a timer
// for when it will be.
void FunctionQueue::clean_up_bucket(TokenBucket& token_bucket, const JobLimits& limits,
                                    const std::string& key, Timers& timers) {
  const Time full_at = limits.rate ? token_bucket.full_at(*limits.rate) : Time();
  if (full_at <= now_) {
    token_bucket = {};
  } else if (token_bucket.cleanup_at <= now_) {
    token_bucket.cleanup_at = full_at;
    timers.set(full_at, KeyQueueName{path_, key});
  }
}

}  // namespace levee::queue
