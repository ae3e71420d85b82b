#pragma once

#include "archive/run/import_run.h"
#include "archive/staging/staging.h"

namespace levee::archive {

// Drains the staging in its order, with `reply_to` set wherever a record's parent key is the key of
// another in its channel, imported now or earlier. It takes bounded memory, however far apart the
// two lie. For a record that `pins_parent`, it adds that pin to the staging instead.
Result<> drain_with_replies(Staging& staging, const ImportRun& run, const VisitStaged& visit);

}  // namespace levee::archive
