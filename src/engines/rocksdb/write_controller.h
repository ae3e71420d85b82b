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

// Every write to one database goes through its controller. The controller refuses a write that the
// disk has no space for, resumes RocksDB after a failure once that is possible, and lets a backup
// pause all writes. Thread-safe.
class WriteController final : public rocksdb::EventListener {
 public:
  using Write = std::function<rocksdb::Status()>;

  // No write is in progress while a Pause exists.
  struct Pause {
    std::unique_lock<std::mutex> turnstile;
    std::unique_lock<std::shared_mutex> writes;
  };

  explicit WriteController(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Runs `write`, which takes about `bytes` of disk. Fails with kUnavailable if the write was
  // refused, and with kUnknown if it ran and failed. Blocks.
  Result<> run(rocksdb::DB& database, std::size_t bytes, const Write& write);

  Pause pause();

  // Whether the disk can take this many bytes, and still take writes.
  bool has_room_for(std::size_t bytes) const;

  // Whether a failure has stopped writes at any time since the database was opened.
  bool was_ever_stopped() const { return was_ever_stopped_; }

 private:
  void OnBackgroundError(rocksdb::BackgroundErrorReason reason, rocksdb::Status* error) override;
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason reason, rocksdb::Status error,
                            bool* auto_recovery) override;

  Result<> check_free_space(std::size_t bytes);
  Result<> resume(rocksdb::DB& database);
  void mark_stopped(const rocksdb::Status& cause);

  const std::filesystem::path folder_;
  std::atomic<bool> is_full_ = false;
  std::atomic<bool> is_stopped_ = false;
  std::atomic<bool> was_ever_stopped_ = false;

  // A write holds `writes_` shared, and a pause holds it exclusively. Both take `turnstile_` first.
  // Without it, overlapping writes could starve a pause.
  std::mutex turnstile_;
  std::shared_mutex writes_;

  // Only the holder of a Pause may use these.
  rocksdb::Status last_resume_status_;
  std::chrono::steady_clock::time_point next_resume_at_;
};

}  // namespace levee::rocks
