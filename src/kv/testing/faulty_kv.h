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

// What a test shares with the Kvs of one process. Thread-safe, once `fault_of` is set.
struct FaultPlan {
  // Asked about each transaction, after its body has run.
  std::function<Fault(const Transaction&)> fault_of = [](const Transaction&) {
    return Fault::kNone;
  };

  std::atomic<bool> has_crashed = false;
  std::atomic<const Kv*> unreachable = nullptr;
  std::atomic<std::size_t> bytes_touched = 0;  // Of all transactions.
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

  // For looking at the data whatever has been arranged.
  Kv& inner() { return *inner_; }

 private:
  void check_reachable() const;

  std::unique_ptr<Kv> inner_;
  FaultPlan& fault_plan_;
};

}  // namespace levee::kv
