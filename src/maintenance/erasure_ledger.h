#pragma once

#include <vector>

#include "levee/v1/erasure_notes.pb.h"
#include "stores/opener.h"

// A data folder's ledger lists the erasures that have reached its files, and the directories that
// it has been backed up to. Each of those directories gets a copy of each erasure, so that a
// restore can apply the ones that its backup lacks. These calls block.
namespace levee::maintenance {

// The erasures that a restore has left to be applied, oldest first. A node applies them before it
// answers any request.
Result<std::vector<v1::RecordedErasure>> pending_erasures(stores::Opener& opener);

// Call it once they are all done.
Result<> clear_pending_erasures(stores::Opener& opener);

}  // namespace levee::maintenance
