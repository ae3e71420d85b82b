#pragma once

#include <optional>
#include <span>

#include "levee/v1/migration_notes.pb.h"
#include "messages/store.h"
#include "migration/repair/erasure_filter.h"

// Copying and comparing the records that some WrittenKeys name. Each of these reads the stores as
// they are now, so it can be run at any time, and any number of times.
namespace levee::migration {

v1::WrittenKeys written_keys_of(const messages::ChannelWrites& writes);

// Whether the two look the same to a client. A delete marker looks the same as no row at all.
bool look_the_same(const messages::Row* one, const messages::Row* other);

// Applies to `to` what `from` has. Newer records there stay, and erased ones go.
Task<Result<>> catch_up(messages::MessageStore& from, messages::MessageStore& to,
                        const v1::WrittenKeys& keys, const ErasureFilter& erasures);

// The keys at which the stores differ, or nothing if they agree. `since` is as for
// `is_side_difference`. It is no difference that the secondary lacks an erased row or nonce.
Task<Result<std::optional<v1::WrittenKeys>>> difference(messages::MessageStore& primary,
                                                        messages::MessageStore& secondary,
                                                        const v1::WrittenKeys& keys,
                                                        const ErasureFilter& erasures, Time since,
                                                        Time now);

// Makes the secondary's rows and side records match the primary's, whatever versions they claim.
Task<Result<>> repair(messages::MessageStore& primary, messages::MessageStore& secondary,
                      const v1::WrittenKeys& keys, const ErasureFilter& erasures, Time now);

}  // namespace levee::migration
