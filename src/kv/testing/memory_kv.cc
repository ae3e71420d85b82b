#include "kv/testing/memory_kv.h"

namespace levee::kv {
namespace {

// Records the ranges that are read, for conflict detection, and fails a read when it is told to.
class RecordingReader final : public Reader {
 public:
  RecordingReader(Reader& stored, std::function<bool()> should_fail)
      : stored_(stored), should_fail_(std::move(should_fail)) {}

  Value get(const std::string& key) override {
    record_read({key, key_after(key)});
    return stored_.get(key);
  }

  std::vector<Value> get_many(std::span<const std::string> keys) override {
    for (const std::string& key : keys) {
      record_read({key, key_after(key)});
    }
    return stored_.get_many(keys);
  }

  std::vector<KeyValue> scan(const KeyRange& range, std::size_t limit,
                             Isolation isolation) override {
    std::vector<KeyValue> rows = stored_.scan(range, limit, isolation);
    if (isolation == Isolation::kSerializable) {
      record_read({range.begin, rows.size() == limit ? key_after(rows.back().key) : range.end});
    }
    return rows;
  }

  std::vector<KeyRange> take_reads() { return std::move(reads_); }

 private:
  void record_read(KeyRange range) {
    if (should_fail_()) {
      throw Abort("an injected read failure");
    }
    reads_.push_back(std::move(range));
  }

  Reader& stored_;
  std::function<bool()> should_fail_;
  std::vector<KeyRange> reads_;
};

bool overlap(const std::vector<KeyRange>& reads, const Transaction::Writes& writes) {
  return std::ranges::any_of(reads, [&](const KeyRange& read) {
    const auto written = writes.lower_bound(read.begin);
    return written != writes.end() && written->first < read.end;
  });
}

}  // namespace

Value MemoryDatabase::get(const std::string& key) {
  const auto row = rows_.find(key);
  return row == rows_.end() ? Value() : row->second;
}

std::vector<Value> MemoryDatabase::get_many(std::span<const std::string> keys) {
  std::vector<Value> values;
  for (const std::string& key : keys) {
    values.push_back(get(key));
  }
  return values;
}

std::vector<KeyValue> MemoryDatabase::scan(const KeyRange& range, std::size_t limit,
                                           Isolation /*isolation*/) {
  std::vector<KeyValue> rows;
  for (auto row = rows_.lower_bound(range.begin);
       row != rows_.end() && row->first < range.end && rows.size() < limit; ++row) {
    rows.push_back({row->first, row->second});
  }
  return rows;
}

MemoryDatabase::AttemptHandle MemoryDatabase::begin(Attempt attempt) {
  return attempts_.insert(attempts_.end(), std::move(attempt));
}

bool MemoryDatabase::commit(AttemptHandle handle) {
  const Attempt attempt = std::move(*handle);
  attempts_.erase(handle);

  // A transaction that only reads took place at its read version.
  if (attempt.writes.empty()) {
    return true;
  }
  if (attempt.is_stale) {
    ++conflicts_;
    return false;
  }

  for (const auto& [key, value] : attempt.writes) {
    if (value) {
      rows_.insert_or_assign(key, *value);
    } else {
      rows_.erase(key);
    }
  }
  for (Attempt& other : attempts_) {
    other.is_stale = other.is_stale || overlap(other.reads, attempt.writes);
  }

  changed_.notify_all();
  if (observer_) {
    observer_();
  }
  for (const AttemptHandle late : std::exchange(late_, {})) {
    commit(late);
  }
  return true;
}

Task<Result<>> MemoryKv::transact(Body body) {
  while (true) {
    co_await simulate_latency();
    const MemoryDatabase::AttemptHandle handle = database_.begin(LEVEE_CO_TRY(run(body)));
    co_await simulate_latency();

    if (has_crashed_ || (!handle->writes.empty() && happens(faults_.unknown_commit))) {
      co_return end_with_unknown_result(handle);
    }
    if (happens(faults_.repeated_body)) {
      database_.abandon(handle);
    } else if (database_.commit(handle)) {
      co_return Result<>();
    }
  }
}

Task<Result<>> MemoryKv::read(Query query) {
  co_await simulate_latency();
  LEVEE_CO_TRY(run([&](Transaction& transaction) { query(transaction); }));
  co_return Result<>();
}

Task<> MemoryKv::watch(std::string key, Value seen, std::stop_token stop) {
  while (database_.get(key) == seen && !stop.stop_requested()) {
    co_await database_.changed().wait_for(clock_, std::chrono::years(1), stop);
  }
}

Task<> MemoryKv::simulate_latency() {
  std::uniform_int_distribution<std::int64_t> latency(0, faults_.max_latency.count());
  return faults_.max_latency > Duration(0) ? clock_.sleep(Duration(latency(random_))) : yield();
}

Result<MemoryDatabase::Attempt> MemoryKv::run(const Body& body) {
  if (has_crashed_) {
    return fail(Code::kUnavailable, "the process has crashed");
  }

  RecordingReader reader(database_, [this] { return happens(faults_.failed_read); });
  Transaction transaction(reader);
  try {
    body(transaction);
  } catch (const Abort& abort) {
    return fail(Code::kUnavailable, "{}", abort.what());
  }
  return MemoryDatabase::Attempt{reader.take_reads(), transaction.writes()};
}

Failure MemoryKv::end_with_unknown_result(MemoryDatabase::AttemptHandle handle) {
  if (happens(0.5)) {
    database_.commit(handle);
  } else if (happens(0.5)) {
    database_.commit_late(handle);
  } else {
    database_.abandon(handle);
  }
  return fail(Code::kUnknown, "the commit's result is unknown");
}

}  // namespace levee::kv
