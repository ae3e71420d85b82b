#pragma once

#include <optional>
#include <span>

#include "levee/v1/migration_notes.pb.h"
#include "messages/store.h"

// Copying and comparing the records that a footprint names. Each of these reads the stores as they
// are now, so it can be run at any time, and any number of times.
namespace levee::migration {

v1::Footprint footprint_of(const messages::ChannelWrites& writes);

// Whether a client could tell the two apart. A marker and no row at all look the same.
bool look_alike(const messages::Row* one, const messages::Row* other);

// Applies to `to` what `from` has. Newer records there stay.
Task<Result<>> catch_up(messages::MessageStore& from, messages::MessageStore& to,
                        const v1::Footprint& footprint);

// The part of the footprint in which the stores differ, or nothing if they agree.
Task<Result<std::optional<v1::Footprint>>> difference(messages::MessageStore& truth,
                                                      messages::MessageStore& mirror,
                                                      const v1::Footprint& footprint, Time now);

// Makes the mirror's rows match the truth's, whatever versions they claim.
Task<Result<>> repair(messages::MessageStore& truth, messages::MessageStore& mirror,
                      const v1::Footprint& footprint, Time now);

}  // namespace levee::migration
