#pragma once

#include "archive/run/import_run.h"
#include "archive/staging/staging.h"

namespace levee::archive {

// Drains the staging in its order, without the records that would duplicate a message.
//
// The store recognises a record without an ID by its text, so it would take an edited record for a
// new one. If the record has a key, such as a table's UUID, it is matched here by that key and its
// millisecond.
Result<> drain_with_keys_matched(Staging& staging, const ImportRun& run, const VisitStaged& visit);

}  // namespace levee::archive
