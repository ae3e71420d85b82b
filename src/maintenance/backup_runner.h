#pragma once

#include <mutex>
#include <stop_token>
#include <thread>

#include "base/clock.h"
#include "base/result.h"
#include "levee/v1/backup.pb.h"
#include "stores/opener.h"

namespace levee::maintenance {

// Takes a running server's backups, one at a time. A backup can outlast any request, so it runs on
// a thread of its own. Destroying the runner abandons a backup that is under way, and waits for the
// thread. Thread-safe.
class BackupRunner {
 public:
  BackupRunner(stores::Opener& opener, const Clock& clock);

  // Returns as soon as the backup has begun. Fails if the request is invalid, or if another backup
  // is under way.
  Result<v1::BackupStatus> start(const v1::StartBackupRequest& request);

  // The status of the latest backup.
  v1::BackupStatus status() const;

 private:
  void run(const v1::StartBackupRequest& request, const std::stop_token& stop);

  stores::Opener& opener_;
  const Clock& clock_;

  mutable std::mutex mutex_;
  v1::BackupStatus status_;
  std::jthread thread_;
};

}  // namespace levee::maintenance
