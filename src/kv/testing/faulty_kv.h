#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "kv/kv.h"

namespace levee::kv {

enum class Fault {
  kNone,
  kCrashBeforeCommit,
  kCrashAfterCommit,
  kUnknownAndLost,  // The process lives on, without knowing what became of the commit.
  kUnknownAndLanded,
};

// The faults that a test injects into the Kvs of one process. Thread-safe, once `fault_of` is set.
struct FaultPlan {
  // Decides each transaction's fault, after its body has run.
  std::function<Fault(const Transaction&)> fault_of = [](const Transaction&) {
    return Fault::kNone;
  };

  std::atomic<bool> has_crashed = false;
  std::atomic<const Kv*> unreachable = nullptr;

  // The Kvs keep these counts for the test.
  std::atomic<std::size_t> bytes_touched = 0;  // By all transactions so far.
  std::atomic<int> calls_under_way = 0;        // Transactions and reads, but not watches.
};

// Any engine's Kv, with the failures that a test arranges.
class FaultyKv final : public Kv {
 public:
  FaultyKv(std::unique_ptr<Kv> inner, FaultPlan& fault_plan)
      : inner_(std::move(inner)), fault_plan_(fault_plan) {}

  Task<Result<>> transact(Body body) override;
  Task<Result<>> read(Query query) override;
  bool is_shared() const override { return inner_->is_shared(); }

  Task<> watch(std::string key, Value seen, std::stop_token stop) override {
    return inner_->watch(std::move(key), std::move(seen), std::move(stop));
  }

  // Gives access to the data without any faults.
  Kv& inner() { return *inner_; }

 private:
  void check_reachable() const;

  std::unique_ptr<Kv> inner_;
  FaultPlan& fault_plan_;
};

}  // namespace levee::kv
