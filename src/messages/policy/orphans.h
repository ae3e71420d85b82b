#pragma once

#include <vector>

#include "messages/store.h"

namespace levee::messages {

// Moves the orphans out of `records`, and returns them. An orphan is a side record or a marker that
// no read will need again:
//
// - a reaction or a mention, once its message is purged or deleted;
// - a summary, once its message and all the replies to that are purged;
// - a reply's record, once the reply and its parent are both purged.
//
// What hangs on a message that the store doesn't have is no orphan, since the message may yet come.
// After an error `records` is unchanged.
Task<Result<std::vector<SideRecord>>> take_orphans(LiveStore& store,
                                                   std::vector<SideRecord>& records);

}  // namespace levee::messages
