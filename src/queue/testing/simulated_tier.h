#pragma once

#include <memory>

#include "kv/testing/kv_site.h"
#include "kv/testing/memory_kv.h"

namespace levee::queue {

// One process's connection to a tier's database, with the faults that it suffers.
class TierConnection {
 public:
  virtual ~TierConnection() = default;

  virtual kv::Kv& kv() = 0;

  // A real engine has its own latency and conflicts, so only the unknown commits are added there.
  virtual void set_faults(const kv::FaultRates& faults) = 0;
  virtual void crash() = 0;

  // Whether it waits for a real engine.
  virtual bool is_busy() const = 0;
};

// The database of one tier of a SimulatedCluster.
class SimulatedTier {
 public:
  // Without `make_site`, it is in memory. A site must allow several open Kvs.
  SimulatedTier(const kv::MakeKvSite& make_site, Clock& clock);

  bool is_real() const { return site_ != nullptr; }
  std::unique_ptr<TierConnection> connect(Clock& clock, std::uint64_t seed);

  // The database itself, or a copy of the real one.
  kv::MemoryDatabase& records() { return records_; }

  // Blocks while it reads the real database. Returns whether the copy has changed.
  bool refresh_copy();

 private:
  kv::MemoryDatabase records_;
  std::unique_ptr<kv::KvSite> site_;
  Loop copying_loop_;  // No service may run, and so write, between the copies of two tiers.
  std::unique_ptr<kv::Kv> copied_kv_;
};

}  // namespace levee::queue
