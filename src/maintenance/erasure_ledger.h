#pragma once

#include <filesystem>
#include <map>
#include <string>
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

// For each directory of backups that the data folder knows, whether it has recorded an erasure, or
// why not.
using BackupDirectories = std::map<std::string, Result<>>;

// Adds the erasure to the ledger, without a user's name, and copies it to the directories.
Result<BackupDirectories> record_erasure(stores::Opener& opener, Time now,
                                         const v1::ScrubFilesRequest& request);

// Copies the ledger's erasures to the directory, which from now on gets later ones too, unless the
// data folder can't be written. Call it before a backup freezes the stores.
Result<> share_ledger(stores::Opener& opener, const std::filesystem::path& directory);

// For a folder that has just been restored from a backup that was `taken` then: makes the
// directory's later erasures pending, and returns how many are pending.
//
// The folder may be only a trial copy, whose erasures must not reach the original's backups. So it
// still knows the directories, but writes to none of them until it is backed up there.
Result<std::size_t> inherit_ledger(stores::Opener& opener, const std::filesystem::path& directory,
                                   Time taken);

}  // namespace levee::maintenance
