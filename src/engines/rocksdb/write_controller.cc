#include "engines/rocksdb/write_controller.h"

#include <spdlog/spdlog.h>

namespace levee::rocks {
namespace {

using Severity = rocksdb::Status::Severity;

// Writes leave space free for the flushes that follow them: this many bytes, or this fraction of
// the disk if that is less.
constexpr std::uintmax_t kMaxReserveBytes = 64 << 20;
constexpr std::uintmax_t kReserveDivisor = 16;

constexpr auto kResumeInterval = std::chrono::milliseconds(200);

std::uintmax_t reserve_of(const std::filesystem::space_info& disk) {
  return std::min(kMaxReserveBytes, disk.capacity / kReserveDivisor);
}

}  // namespace

Result<> WriteController::run(rocksdb::DB& database, std::size_t bytes, const Write& write) {
  LEVEE_TRY(check_free_space(bytes));
  if (is_stopped_) {
    LEVEE_TRY(resume(database));
  }

  std::unique_lock turnstile(turnstile_);
  const std::shared_lock writes(writes_);
  turnstile.unlock();

  const rocksdb::Status status = write();
  if (status.ok()) {
    return {};
  }
  if (status.IsIOError()) {
    mark_stopped(status);
  }
  return fail(Code::kUnknown, "the write failed: {}", status.ToString());
}

WriteController::Pause WriteController::pause() {
  return {std::unique_lock(turnstile_), std::unique_lock(writes_)};
}

bool WriteController::has_room_for(std::size_t bytes) const {
  std::error_code error;
  const std::filesystem::space_info disk = std::filesystem::space(folder_, error);
  return error || disk.capacity == 0 || disk.available >= reserve_of(disk) + bytes;
}

Result<> WriteController::check_free_space(std::size_t bytes) {
  std::error_code error;
  const std::filesystem::space_info disk = std::filesystem::space(folder_, error);
  if (error || disk.capacity == 0) {
    return {};  // Some file systems report no size. If the disk is full, the write will fail.
  }

  const std::uintmax_t reserve = reserve_of(disk);
  if (disk.available >= reserve + bytes) {
    if (is_full_.exchange(false)) {
      spdlog::info("the disk of {} has room again", folder_.string());
    }
    return {};
  }

  Failure refusal =
      fail(Code::kUnavailable,
           "no space left: the disk of {} is full, with {} bytes free where a write needs {}",
           folder_.string(), disk.available, reserve + bytes);
  if (!is_full_.exchange(true)) {
    spdlog::error("{}", refusal.error().message);
  }
  return refusal;
}

Result<> WriteController::resume(rocksdb::DB& database) {
  const Pause paused = pause();

  if (std::chrono::steady_clock::now() >= next_resume_at_ && is_stopped_) {
    last_resume_status_ = database.Resume();
    if (last_resume_status_.ok()) {
      is_stopped_ = false;
      spdlog::info("the store in {} takes writes again", folder_.string());
    } else {
      next_resume_at_ = std::chrono::steady_clock::now() + kResumeInterval;
    }
  }

  if (last_resume_status_.ok()) {
    return {};
  }
  const bool is_fatal = last_resume_status_.severity() > Severity::kHardError;
  return fail(Code::kUnavailable, "the store in {} takes no writes{}: {}", folder_.string(),
              is_fatal ? " until Levee is restarted" : " for now", last_resume_status_.ToString());
}

void WriteController::mark_stopped(const rocksdb::Status& cause) {
  was_ever_stopped_ = true;
  if (!is_stopped_.exchange(true)) {
    spdlog::error("the store in {} has stopped writing: {}", folder_.string(), cause.ToString());
  }
}

void WriteController::OnBackgroundError(rocksdb::BackgroundErrorReason /*reason*/,
                                        rocksdb::Status* error) {
  // RocksDB treats a full disk as fatal if it happens while it starts a new log. Lowering the
  // severity lets it resume.
  if (error->IsNoSpace() && error->severity() > Severity::kHardError) {
    *error = rocksdb::Status(*error, Severity::kHardError);
  }

  if (error->severity() >= Severity::kHardError) {
    mark_stopped(*error);
  } else {
    spdlog::warn("a compaction in {} must wait: {}", folder_.string(), error->ToString());
  }
}

// RocksDB's automatic recovery handles only the errors that don't stop writes. It checks just every
// five seconds, and needs more free space than a small disk has.
void WriteController::OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/,
                                           rocksdb::Status error, bool* auto_recovery) {
  *auto_recovery = error.severity() < Severity::kHardError;
}

}  // namespace levee::rocks
