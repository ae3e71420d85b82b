#include "engines/rocksdb/write_controller.h"

#include <spdlog/spdlog.h>

namespace levee::rocks {
namespace {

using Severity = rocksdb::Status::Severity;

// Writes leave this much of a disk to the flushes that follow them, or a share of a small one.
constexpr std::uintmax_t kMaxReserveBytes = 64 << 20;
constexpr std::uintmax_t kDiskPerReserve = 16;

constexpr auto kTimeBetweenResumptions = std::chrono::milliseconds(200);

}  // namespace

Result<> WriteGate::pass(rocksdb::DB& database, std::size_t bytes, const Write& write) {
  LEVEE_TRY(check_room(bytes));
  if (is_stopped_) {
    LEVEE_TRY(resume(database));
  }

  std::unique_lock entrance(entrance_);
  const std::shared_lock inside(inside_);
  entrance.unlock();

  const rocksdb::Status status = write();
  if (status.ok()) {
    return {};
  }
  if (status.IsIOError()) {
    note_stop(status);
  }
  return fail(Code::kUnknown, "the write failed: {}", status.ToString());
}

WriteGate::Pause WriteGate::pause() {
  return {std::unique_lock(entrance_), std::unique_lock(inside_)};
}

Result<> WriteGate::check_room(std::size_t bytes) {
  std::error_code error;
  const std::filesystem::space_info disk = std::filesystem::space(folder_, error);
  if (error || disk.capacity == 0) {
    return {};  // Some file systems don't say. The write will find out.
  }

  const std::uintmax_t reserve = std::min(kMaxReserveBytes, disk.capacity / kDiskPerReserve);
  if (disk.available >= reserve + bytes) {
    if (is_full_.exchange(false)) {
      spdlog::info("the disk of {} has room again", folder_.string());
    }
    return {};
  }

  const Failure refusal =
      fail(Code::kUnavailable,
           "no space left: the disk of {} is full, with {} bytes free where a write needs {}",
           folder_.string(), disk.available, reserve + bytes);
  if (!is_full_.exchange(true)) {
    spdlog::error("{}", refusal.error().message);
  }
  return refusal;
}

Result<> WriteGate::resume(rocksdb::DB& database) {
  const Pause alone = pause();

  if (std::chrono::steady_clock::now() >= next_resumption_ && is_stopped_) {
    last_resumption_ = database.Resume();
    if (last_resumption_.ok()) {
      is_stopped_ = false;
      spdlog::info("the store in {} takes writes again", folder_.string());
    } else {
      next_resumption_ = std::chrono::steady_clock::now() + kTimeBetweenResumptions;
    }
  }

  if (last_resumption_.ok()) {
    return {};
  }
  const bool is_final = last_resumption_.severity() > Severity::kHardError;
  return fail(Code::kUnavailable, "the store in {} takes no writes{}: {}", folder_.string(),
              is_final ? " until Levee is restarted" : " for now", last_resumption_.ToString());
}

void WriteGate::note_stop(const rocksdb::Status& cause) {
  was_ever_stopped_ = true;
  if (!is_stopped_.exchange(true)) {
    spdlog::error("the store in {} has stopped writing: {}", folder_.string(), cause.ToString());
  }
}

void WriteGate::OnBackgroundError(rocksdb::BackgroundErrorReason /*reason*/,
                                  rocksdb::Status* error) {
  // RocksDB would give up for good if it found the disk full while it began a new log.
  if (error->IsNoSpace() && error->severity() > Severity::kHardError) {
    *error = rocksdb::Status(*error, Severity::kHardError);
  }

  if (error->severity() >= Severity::kHardError) {
    note_stop(*error);
  } else {
    spdlog::warn("a compaction in {} must wait: {}", folder_.string(), error->ToString());
  }
}

// RocksDB's own recovery is left only what doesn't stop writes. It looks just every five seconds,
// and wants more room than a small disk has.
void WriteGate::OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/,
                                     rocksdb::Status error, bool* recovers_by_itself) {
  *recovers_by_itself = error.severity() < Severity::kHardError;
}

}  // namespace levee::rocks
