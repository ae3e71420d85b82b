#pragma once

#include "engines/rocksdb/check/verification.h"

// Compares the counts in every summary with the lists of replies and reactions. That makes sense
// only in a store that has all of its records, which a migration's secondary store may not. These
// calls block, use bounded memory, and pass over records that can't be decoded.
namespace levee::rocks {

void verify_summaries(Database& database, const ProblemCallback& report);

// The same, but rewrites the summaries that are wrong.
Result<> repair_summaries(Database& database, const ProblemCallback& report);

}  // namespace levee::rocks
