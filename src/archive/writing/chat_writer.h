#pragma once

#include "archive/run/import_run.h"
#include "archive/staging/staging.h"

namespace levee::archive {

// Sends the staging's reactions, pins, members and channel metadata to the store, in batches. Their
// messages must be stored already. A dry run only counts them.
Result<> write_chat(Staging& staging, const ImportRun& run);

}  // namespace levee::archive
