#pragma once

#include <span>
#include <string_view>

#include "engines/rocksdb/database.h"
#include "messages/store.h"

namespace levee::rocks {

// Adds the deletion of the channel's rows from `oldest` up to, and not including, `before`.
void delete_rows(Database& database, rocksdb::WriteBatch& batch, std::string_view channel,
                 messages::MessageId oldest, messages::MessageId before);

// As Sweepable::drop.
Task<Result<>> drop_dead_records(Database& database,
                                 std::span<const messages::ChannelWrites> records);

}  // namespace levee::rocks
