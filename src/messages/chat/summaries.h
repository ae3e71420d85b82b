#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "messages/store.h"

// Reads that give messages with their summaries.
namespace levee::messages {

// Fills in the messages' summaries, with one read of the store for all of them.
Task<Result<>> add_summaries(LiveStore& store, std::string_view channel,
                             std::vector<Message*> messages);

// As LiveStore::read. The summaries count towards `query.max_bytes`. A channel that has never had a
// summary costs no further read.
Task<Result<RowSlice>> read_summarised(LiveStore& store, std::string_view channel, RowQuery query);

// The messages with these IDs, in that order, without those that are deleted, purged or unknown. It
// stops after the message that takes their size to `max_bytes`. `stopped_at` is then the last of
// the IDs that it has covered.
Task<Result<RowSlice>> find_summarised(LiveStore& store, std::string_view channel,
                                       std::span<const MessageId> ids, std::size_t max_bytes);

// The newest message, without its summary.
Task<Result<std::optional<Message>>> read_last_message(LiveStore& store, std::string_view channel);

}  // namespace levee::messages
