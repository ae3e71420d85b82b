#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/signal.h"
#include "kv/kv.h"

namespace levee::kv {

// A database in memory that behaves as FoundationDB does: a transaction reads at a version, commits
// later, and is refused if something that it read was written in between. It belongs to one loop.
class MemoryDatabase final : public Reader {
 public:
  // A transaction between its reads and its commit.
  struct Attempt {
    std::vector<KeyRange> reads;
    Transaction::Writes writes;
    bool is_stale = false;
  };
  using AttemptHandle = std::list<Attempt>::iterator;

  Value get(const std::string& key) override;
  std::vector<Value> get_many(std::span<const std::string> keys) override;
  std::vector<KeyValue> scan(const KeyRange& range, std::size_t limit,
                             Isolation isolation) override;

  AttemptHandle begin(Attempt attempt);
  bool commit(AttemptHandle handle);  // False on a conflict.
  void abandon(AttemptHandle handle) { attempts_.erase(handle); }

  // Leaves a commit in flight, to land or conflict after the next one.
  void commit_late(AttemptHandle handle) { late_.push_back(handle); }

  Signal& changed() { return changed_; }
  std::int64_t conflicts() const { return conflicts_; }

  // Called after each commit, to check invariants.
  void on_commit(std::function<void()> observer) { observer_ = std::move(observer); }

 private:
  std::map<std::string, std::string> rows_;
  std::list<Attempt> attempts_;
  std::vector<AttemptHandle> late_;
  Signal changed_;
  std::int64_t conflicts_ = 0;
  std::function<void()> observer_;
};

// The faults that one process suffers. Each rate is a probability, from 0 to 1.
struct FaultRates {
  Duration max_latency{0};
  double failed_read = 0;
  double repeated_body = 0;   // As after a conflict.
  double unknown_commit = 0;  // It has landed, will land later, or never will.
};

// One process's connection to a MemoryDatabase.
class MemoryKv final : public Kv {
 public:
  MemoryKv(MemoryDatabase& database, Clock& clock, std::uint64_t seed = 0)
      : database_(database), clock_(clock), random_(seed) {}

  Task<Result<>> transact(Body body) override;
  Task<Result<>> read(Query query) override;
  bool is_shared() const override { return true; }
  Task<> watch(std::string key, Value seen, std::stop_token stop) override;

  void set_faults(const FaultRates& faults) { faults_ = faults; }

  // From now on nothing reaches the database, except perhaps a commit that is already on its way.
  void crash() { has_crashed_ = true; }

 private:
  bool happens(double chance) { return std::bernoulli_distribution(chance)(random_); }
  Task<> simulate_latency();
  Result<MemoryDatabase::Attempt> run(const Body& body);
  Failure end_with_unknown_result(MemoryDatabase::AttemptHandle handle);

  MemoryDatabase& database_;
  Clock& clock_;
  std::mt19937_64 random_;
  FaultRates faults_;
  bool has_crashed_ = false;
};

}  // namespace levee::kv
