#pragma once

#include <atomic>
#include <chrono>
#include <filesystem>
#include <functional>
#include <mutex>
#include <shared_mutex>

#include <rocksdb/db.h>
#include <rocksdb/listener.h>

#include "base/result.h"

namespace levee::rocks {

// What every write to one database goes through. It refuses those that the disk has no room for,
// has RocksDB go on after a failure once it can, and lets a backup hold writes still. Thread-safe.
class WriteGate final : public rocksdb::EventListener {
 public:
  using Write = std::function<rocksdb::Status()>;

  // No write is under way while one of these lives.
  struct Pause {
    std::unique_lock<std::mutex> entrance;
    std::unique_lock<std::shared_mutex> inside;
  };

  explicit WriteGate(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Runs `write`, which takes about `bytes` of disk. A refusal is kUnavailable, and a failure of
  // the write itself kUnknown. Blocks.
  Result<> pass(rocksdb::DB& database, std::size_t bytes, const Write& write);

  Pause pause();

  // Whether a failure has stopped writes at any time since the database was opened.
  bool was_ever_stopped() const { return was_ever_stopped_; }

 private:
  void OnBackgroundError(rocksdb::BackgroundErrorReason reason, rocksdb::Status* error) override;
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason reason, rocksdb::Status error,
                            bool* recovers_by_itself) override;

  Result<> check_room(std::size_t bytes);
  Result<> resume(rocksdb::DB& database);
  void note_stop(const rocksdb::Status& cause);

  const std::filesystem::path folder_;
  std::atomic<bool> is_full_ = false;
  std::atomic<bool> is_stopped_ = false;
  std::atomic<bool> was_ever_stopped_ = false;

  // Without the entrance, writes that overlap could keep a pause waiting for ever.
  std::mutex entrance_;
  std::shared_mutex inside_;

  // These belong to whoever holds the pause.
  rocksdb::Status last_resumption_;
  std::chrono::steady_clock::time_point next_resumption_;
};

}  // namespace levee::rocks
