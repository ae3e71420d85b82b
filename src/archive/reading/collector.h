#pragma once

#include <span>
#include <string>

#include "archive/run/import_run.h"
#include "archive/staging/staging.h"

namespace levee::archive {

// Reads every file of messages in `paths` into the staging. A path is a file, a folder, an archive,
// or "-". A file that fails is reported and counted, and the others are still read. This function
// fails only if the staging does.
Result<> collect(std::span<const std::string> paths, const ImportRun& run, Staging& staging);

}  // namespace levee::archive
