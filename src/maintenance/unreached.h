#pragma once

#include <vector>

#include "levee/v1/erasure.pb.h"
#include "maintenance/erasure_ledger.h"

namespace levee::maintenance {

// The places that this node knows of, that may still hold what was erased, and that a scrub doesn't
// clear: backups, the copies that salvages made, a keyspace that a migration gave up, and the
// queue's tiers in FoundationDB. Call it after the scrub, which a backup may have overlapped.
// Blocks.
Result<std::vector<v1::Unreached>> find_unreached(stores::Opener& opener, const Clock& clock,
                                                  const v1::Erasure& erasure,
                                                  const BackupDirectories& directories);

}  // namespace levee::maintenance
