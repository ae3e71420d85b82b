#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "messages/snowflake.h"

// Side records: the one kind of record in which a store keeps all that is not a message. An engine
// needs only this file. spaces.h says what the keys and values mean.
namespace levee::messages {

// What a side record is for. The numbers are stored.
enum class Space : std::uint8_t {
  kSummaries = 1,
  kReplies = 2,
  kReactions = 3,
  kMentions = 4,
  kChannel = 5,
  kMembers = 6,
  kMemberships = 7,
  kProgress = 8,
  kOutbox = 9,
  kUnfinished = 10,
  kPolicies = 11,
};

// Nothing for a number that is no space's.
std::optional<Space> to_space(std::int64_t number);

// Over how many partitions an engine with partitions spreads each list, by a hash of the key.
int partitions_of(Space space);

// Whether a record there makes its scope a channel that the store lists.
constexpr bool lists_channel(Space space) {
  return space == Space::kChannel || space == Space::kMembers;
}

// A transient space has short-lived records, so its markers must not pile up. A store keeps such a
// marker for at least kTransientMarkerRetention from the time in its version, and then drops it.
// And the marker is only sure to win over the versions of earlier milliseconds. So a removed record
// may stay or come back, which must be harmless. No record ever loses to an older marker.
constexpr bool is_transient(Space space) {
  return space == Space::kOutbox || space == Space::kUnfinished;
}

inline constexpr auto kTransientMarkerRetention = std::chrono::hours(1);

// The records that can be read as one range.
struct SideList {
  Space space = Space::kSummaries;
  std::string scope;  // A name: usually a channel's.
  std::string group;  // Any bytes, or none.

  auto operator<=>(const SideList&) const = default;
};

struct SideKey {
  SideList list;
  std::string key;  // Any bytes, but at least one.

  auto operator<=>(const SideKey&) const = default;
};

// Of two records with one key the higher version wins, and on a tie the marker. So they may be
// written twice, late or in any order. Unlike a message's marker, this one yields to a later
// record.
struct SideRecord {
  SideKey key;
  Version version{};
  std::optional<std::string> value;  // Absent in a marker, which says that it was removed.

  std::size_t size_bytes() const;

  bool operator==(const SideRecord&) const = default;
};

// The version and the value as the bytes that an engine stores. Of two for one key, the one that
// should win is the greater, byte by byte.
std::string encode_side_value(const SideRecord& record);

// Nothing for bytes that `encode_side_value` didn't write.
std::optional<SideRecord> decode_side_value(SideKey key, std::string_view bytes);

// The lowest key above this one.
inline std::string key_after(std::string_view key) {
  return std::string(key) + '\0';
}

}  // namespace levee::messages
