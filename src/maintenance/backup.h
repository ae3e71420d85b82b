#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/clock.h"
#include "base/result.h"
#include "levee/v1/backup.pb.h"
#include "stores/opener.h"

namespace levee::maintenance {

// Called as bytes are copied. Returning false abandons the backup.
using BackupProgress = std::function<bool(std::uint64_t more_bytes)>;

Result<> check_backup_request(const v1::StartBackupRequest& request);

// Backs up the data folder and the node's other embedded stores, all as they were at one moment.
// The request must have been checked. Blocks.
Result<v1::Backup> take_backup(stores::Opener& opener, const Clock& clock,
                               const v1::StartBackupRequest& request,
                               const BackupProgress& progress);

// Checks the request, and backs up a stopped store without changing it. Blocks.
Result<v1::Backup> back_up_stopped_store(const std::string& data,
                                         const v1::StartBackupRequest& request,
                                         const BackupProgress& progress);

}  // namespace levee::maintenance
