#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "search/index.h"

namespace levee::search {

// How far a channel is indexed. The index keeps it, beside the documents.
struct Checkpoint {
  std::uint64_t lineage = 0;  // See IndexerOptions::lineage.

  // The index reflects the channel's feed up to here, except for the messages in `unscanned`.
  messages::Version through{};
  std::optional<IdRange> unscanned;

  bool operator==(const Checkpoint&) const = default;
};

std::string encode_checkpoint(const Checkpoint& checkpoint);

// Gives nothing for empty bytes, and for any others that aren't a checkpoint's.
std::optional<Checkpoint> decode_checkpoint(std::string_view bytes);

}  // namespace levee::search
