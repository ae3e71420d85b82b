#pragma once

#include <optional>
#include <span>
#include <vector>

#include "levee/v1/migration_notes.pb.h"
#include "messages/store.h"
#include "migration/repair/erasure_filter.h"

// The part of written_keys.h that deals with side records.
namespace levee::migration {

void add_side_key(v1::WrittenKeys& keys, const messages::SideKey& key);

// The store's records and markers under `keys.side_keys`, each once.
Task<Result<std::vector<messages::SideRecord>>> fetch_side(messages::MessageStore& store,
                                                           const v1::WrittenKeys& keys);

// Adds to `suspect` the keys of those records that have another value in `other`.
Task<Result<>> add_side_suspects(messages::MessageStore& other,
                                 std::span<const messages::SideRecord> records,
                                 v1::WrittenKeys& suspect);

// Whether the secondary needs a repair, given what each store has under one key. Values are
// compared, and a marker is the same as no record.
//
// What the primary took after `since` doesn't count, because the journal brings it across. Without
// that rule the stores would never agree on a record that changes all the time.
bool is_side_difference(const std::optional<messages::SideRecord>& in_primary,
                        const std::optional<messages::SideRecord>& in_secondary, Time since);

// Those of `keys.side_keys` for which `is_side_difference` holds. Erased records and orphans don't
// count, because each store drops them in its own time.
Task<Result<std::vector<messages::SideKey>>> side_difference(messages::MessageStore& primary,
                                                             messages::MessageStore& secondary,
                                                             const v1::WrittenKeys& keys,
                                                             const ErasureFilter& erasures,
                                                             Time since);

// Makes the secondary's side records match the primary's, whatever versions they claim. Fails with
// kUnavailable if one keeps changing ahead of the repair, which can then be tried again.
Task<Result<>> repair_side(messages::MessageStore& primary, messages::MessageStore& secondary,
                           const v1::WrittenKeys& keys);

}  // namespace levee::migration
