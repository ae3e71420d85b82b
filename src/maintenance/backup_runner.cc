#include "maintenance/backup_runner.h"

#include <spdlog/spdlog.h>

#include "base/text.h"
#include "maintenance/backup.h"
#include "wire/schema.h"

namespace levee::maintenance {

BackupRunner::BackupRunner(stores::Opener& opener, const Clock& clock)
    : opener_(opener), clock_(clock) {
  status_.set_state(v1::BackupStatus::STATE_NONE);
}

Result<v1::BackupStatus> BackupRunner::start(const v1::StartBackupRequest& request) {
  LEVEE_TRY(check_backup_request(request));

  const std::scoped_lock lock(mutex_);
  if (status_.state() == v1::BackupStatus::STATE_RUNNING) {
    return fail(Code::kFailedPrecondition, "a backup to {} is under way", status_.directory());
  }

  status_.Clear();
  status_.set_state(v1::BackupStatus::STATE_RUNNING);
  status_.set_directory(request.directory());
  wire::set_time(*status_.mutable_started(), clock_.now());

  // This joins the previous thread, which had nothing left to do once it released the mutex.
  thread_ = std::jthread([this, request](const std::stop_token& stop) { run(request, stop); });
  return status_;
}

v1::BackupStatus BackupRunner::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

void BackupRunner::run(const v1::StartBackupRequest& request, const std::stop_token& stop) {
  const auto count_progress = [&](std::uint64_t more_bytes) {
    const std::scoped_lock lock(mutex_);
    status_.set_copied_bytes(status_.copied_bytes() + more_bytes);
    return !stop.stop_requested();
  };
  const Result<v1::Backup> backup = take_backup(opener_, clock_, request, count_progress);

  const std::string directory = printable(request.directory());
  const std::scoped_lock lock(mutex_);
  if (backup) {
    spdlog::info("backup {} in {} is complete", backup->number(), directory);
    status_.set_state(v1::BackupStatus::STATE_DONE);
    status_.set_copied_bytes(backup->new_bytes());
    *status_.mutable_backup() = *backup;
  } else {
    const Error error{backup.error().code, printable(backup.error().message)};
    spdlog::error("a backup to {} failed: {}", directory, error.message);
    status_.set_state(v1::BackupStatus::STATE_FAILED);
    wire::set_error(*status_.mutable_failure(), error);
  }
}

}  // namespace levee::maintenance
