#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>

#include "engines/rocksdb/tables.h"
#include "engines/rocksdb/write_debts.h"

namespace levee::rocks {

// Slows down the tenants that write much, before RocksDB would stall every write. Thread-safe.
//
// It is active while a table is congested. Tenants then share a trickle of bytes, which is more
// than a quiet one needs, and flushes and compactions catch up.
class WriteThrottle {
 public:
  // Returns the congested tables. It is called on the throttle's own thread.
  using Measure = std::function<TableSet()>;

  explicit WriteThrottle(Measure measure);

  bool is_active() const { return congested_.load().any(); }
  bool is_congested(Table table) const { return congested_.load()[std::to_underlying(table)]; }

  // Waits until the current tenant may write that much. Levee's own upkeep never waits.
  Task<> admit(std::size_t bytes);

  // Call this for every write. Only writes cause congestion, so an idle store isn't measured.
  void count_write(std::size_t bytes);

 private:
  void run(const std::stop_token& stop);

  const Measure measure_;
  std::atomic<TableSet> congested_;

  std::mutex mutex_;
  std::condition_variable_any written_;
  std::size_t unmeasured_bytes_ = 0;
  WriteDebts debts_;

  std::jthread thread_;
};

}  // namespace levee::rocks
