#pragma once

#include <cstddef>
#include <string_view>

#include "messages/policy/writes.h"
#include "messages/sequence.h"

namespace levee::messages {

// What is left of an Erase, and what the turns so far have found.
struct EraseProgress {
  Erase rest;
  Erased erased;
};

// Plans one turn of an Erase, and moves `progress` past it. The turn takes all of the Erase but the
// IDs whose messages lie beyond `turn_bytes`. It only reads, and must be given the store in which
// expired rows can still be found.
Task<Result<ChannelWrites>> plan_erase(LiveStore& store, std::string_view channel,
                                       VersionSource& versions, EraseProgress& progress,
                                       std::size_t turn_bytes);

}  // namespace levee::messages
