#include "queue/testing/simulated_tier.h"

#include <mutex>
#include <random>

#include "kv/testing/faulty_kv.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

class MemoryConnection final : public TierConnection {
 public:
  MemoryConnection(kv::MemoryDatabase& database, Clock& clock, std::uint64_t seed)
      : kv_(database, clock, seed) {}

  kv::Kv& kv() override { return kv_; }
  void set_faults(const kv::FaultRates& faults) override { kv_.set_faults(faults); }
  void crash() override { kv_.crash(); }
  bool is_busy() const override { return false; }

 private:
  kv::MemoryKv kv_;
};

class RealConnection final : public TierConnection {
 public:
  RealConnection(std::unique_ptr<kv::Kv> real, std::uint64_t seed)
      : random_(seed), kv_(std::move(real), plan_) {
    plan_.fault_of = [this](const kv::Transaction& transaction) { return fault_of(transaction); };
  }

  kv::Kv& kv() override { return kv_; }
  void crash() override { plan_.has_crashed = true; }
  bool is_busy() const override { return plan_.calls_under_way > 0; }

  void set_faults(const kv::FaultRates& faults) override {
    const std::scoped_lock lock(mutex_);
    unknown_commit_ = faults.unknown_commit;
  }

 private:
  // It runs on the engine's threads.
  kv::Fault fault_of(const kv::Transaction& transaction) {
    const std::scoped_lock lock(mutex_);
    if (transaction.writes().empty() || !std::bernoulli_distribution(unknown_commit_)(random_)) {
      return kv::Fault::kNone;
    }
    return random_() % 2 == 0 ? kv::Fault::kUnknownAndLanded : kv::Fault::kUnknownAndLost;
  }

  std::mutex mutex_;
  std::mt19937_64 random_;
  double unknown_commit_ = 0;
  kv::FaultPlan plan_;
  kv::FaultyKv kv_;
};

std::vector<kv::KeyValue> every_row(kv::Reader& reader) {
  return reader.scan_chunk(keys::all(), 1 << 30).rows;
}

}  // namespace

SimulatedTier::SimulatedTier(const kv::MakeKvSite& make_site, Clock& clock) {
  if (make_site) {
    site_ = make_site();
    copied_kv_ = site_->open(clock);
  }
}

std::unique_ptr<TierConnection> SimulatedTier::connect(Clock& clock, std::uint64_t seed) {
  if (is_real()) {
    return std::make_unique<RealConnection>(site_->open(clock), seed);
  }
  return std::make_unique<MemoryConnection>(records_, clock, seed);
}

bool SimulatedTier::refresh_copy() {
  std::vector<kv::KeyValue> rows;
  must(run_to_end(copying_loop_,
                  copied_kv_->read([&](kv::Reader& reader) { rows = every_row(reader); })));

  const std::vector<kv::KeyValue> old_rows = every_row(records_);
  if (rows == old_rows) {
    return false;
  }

  kv::Transaction::Writes writes;
  for (const kv::KeyValue& row : old_rows) {
    writes[row.key] = std::nullopt;
  }
  for (kv::KeyValue& row : rows) {
    writes[row.key] = std::move(row.value);
  }
  return records_.commit(records_.begin({.writes = std::move(writes)}));
}

}  // namespace levee::queue
