#pragma once

#include "engines/rocksdb/check/verification.h"

// Compares the side records that are written together: summaries with the lists of replies,
// reactions and pins; members with memberships; and outboxes with the unfinished channels. That
// makes sense only in a store that has all of its records, which a migration's secondary store may
// not. These calls block, and use bounded memory. They pass over records that can't be decoded, and
// over the summaries of purged and deleted messages, whose lists a sweep drops bit by bit.
namespace levee::rocks {

void verify_summaries(Database& database, const ProblemCallback& report);

// The same, but rewrites the records that are wrong.
Result<> repair_summaries(Database& database, const ProblemCallback& report);

}  // namespace levee::rocks
