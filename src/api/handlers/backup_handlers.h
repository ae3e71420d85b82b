#pragma once

#include "api/dispatcher.h"
#include "levee/v1/backup.pb.h"
#include "maintenance/backup_runner.h"

namespace levee::api {

// The operations of backup.proto.
class BackupHandlers {
 public:
  BackupHandlers(Dispatcher& dispatcher, maintenance::BackupRunner& runner);

 private:
  Task<Result<v1::BackupStatus>> start(const v1::StartBackupRequest& request, const Call& call);
  Task<Result<v1::BackupStatus>> get(const v1::GetBackupRequest& request, const Call& call);

  maintenance::BackupRunner& runner_;
};

}  // namespace levee::api
