#pragma once

#include "kv/kv.h"

// The globals are the shards' records and the functions' defaults. They are changed in the default
// tier's database. Every other database has a copy, so that its transactions need nothing from
// outside.
namespace levee::queue {

enum class GlobalsChange {
  kNone,
  kMinor,  // Of no shard and no limit. The schedulers need only check their paused functions.
  kMajor,  // The schedulers must read all the pointers again.
};

// Call it in each transaction that changes one of them.
void note_changed_globals(kv::Transaction& transaction,
                          GlobalsChange change = GlobalsChange::kMajor);

// Call it on a copy that is damaged, to have it made again.
void note_damaged_globals(kv::Transaction& copy);

// Makes the copy at least as new as the original was at the call. Returns what the copy had
// missed. Any number of servers may do this at once.
Task<Result<GlobalsChange>> copy_globals(kv::Kv& original, kv::Kv& copy);

}  // namespace levee::queue
