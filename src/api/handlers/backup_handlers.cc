#include "api/handlers/backup_handlers.h"

namespace levee::api {

BackupHandlers::BackupHandlers(Dispatcher& dispatcher, maintenance::BackupRunner& runner)
    : runner_(runner) {
  dispatcher.add(*this, &BackupHandlers::start);
  dispatcher.add(*this, &BackupHandlers::get);
}

Task<Result<v1::BackupStatus>> BackupHandlers::start(const v1::StartBackupRequest& request,
                                                     const Call& /*call*/) {
  co_return runner_.start(request);
}

Task<Result<v1::BackupStatus>> BackupHandlers::get(const v1::GetBackupRequest& /*request*/,
                                                   const Call& /*call*/) {
  co_return runner_.status();
}

}  // namespace levee::api
