#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/store.h"

// A shared store can't write several records atomically. So writes that must all land, such as a
// reply and its parent's count, are first stored whole in the channel's redo record. Whoever finds
// that record live applies them again before planning anything that depends on them.
//
// A step must be stored before the next one begins.
namespace levee::messages {

// Below the 16 MiB that Cassandra and ScyllaDB take in one write.
inline constexpr std::size_t kMaxRedoBytes = 12 << 20;

// Whether a part of these writes, without the rest, would leave a count, a list or the outbox
// wrong.
bool needs_redo(const ChannelWrites& writes);

// The nonces and the hint that the channel is unfinished; the redo record; and `steps_after_redo`.
// `version` must be above every version in the writes. Fails with kFailedPrecondition if the record
// would pass kMaxRedoBytes.
Result<std::vector<ChannelWrites>> steps_with_redo(ChannelWrites writes, Version version);

// The writes, and then the removal of the redo record that has this version.
std::vector<ChannelWrites> steps_after_redo(ChannelWrites writes, Version version);

// The value of a redo record. It leaves out the nonces, which are stored before it.
std::string encode_redo(const ChannelWrites& writes);
std::optional<ChannelWrites> decode_redo(std::string_view channel, std::string_view bytes);

}  // namespace levee::messages
