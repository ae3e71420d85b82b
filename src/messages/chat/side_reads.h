#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/chat/queries.h"
#include "messages/store.h"

// Reads of side records that check what they find. A record that they give `is_well_formed`, so its
// decoders succeed.
namespace levee::messages {

// The error for a record that can't be decoded.
Failure damaged_record(const SideKey& key);

// The error for a listing's cursor that no listing gave.
Failure unreadable_cursor(std::string_view cursor);

// As LiveStore::find_side. Without keys it reads nothing.
Task<Result<std::vector<std::optional<SideRecord>>>> find_records(LiveStore& store,
                                                                  std::vector<SideKey> keys);

// Nothing if there is no such record, or only its marker.
Task<Result<std::optional<std::string>>> find_value(LiveStore& store, SideKey key);

// As LiveStore::read_side.
Task<Result<SideSlice>> read_well_formed(LiveStore& store, SideQuery query);

// The same, but it doesn't stop at markers: it goes on until it has `query.limit` records or
// `query.max_bytes`, or the range has ended.
Task<Result<SideSlice>> read_records(LiveStore& store, SideQuery query);

// One part of a list whose keys are names. The cursor is a key too.
Task<Result<Listing<std::string>>> list_keys(LiveStore& store, SideList list, ListQuery query);

// Narrows the query to what lies beyond the key at which a read stopped.
void continue_after(SideQuery& query, std::string_view stopped_at);

}  // namespace levee::messages
