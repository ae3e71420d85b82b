#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "messages/outbox.h"

// The writes that change only side records. Each is safe to repeat, and writes nothing if it would
// change nothing.
//
// One with `is_import` adds only what the channel has never had, so it undoes no removal. It leaves
// no change record.
namespace levee::messages {

inline constexpr std::size_t kMaxEmojis = 50;
inline constexpr std::size_t kMaxPins = 1000;
inline constexpr std::int64_t kMaxUnnamedReactions = 1'000'000'000;

// Adding fails with kNotFound if there is no such message, and with kFailedPrecondition for an
// emoji beyond kMaxEmojis. Removing always succeeds.
struct React {
  MessageId id{};
  std::string emoji;
  std::string user;
  bool is_on = true;
  bool is_import = false;
};

// For imports: raises to `count` the users whom the source counts but doesn't name. It fails as
// React does.
struct AddUnnamedReactions {
  MessageId id{};
  std::string emoji;
  std::int64_t count = 0;
};

// Pinning fails with kNotFound if there is no such message, and with kFailedPrecondition beyond
// kMaxPins. A message that is pinned again keeps its place. Unpinning always succeeds.
struct Pin {
  MessageId id{};
  bool is_on = true;
  bool is_import = false;
};

struct SetMetadata {
  std::string metadata;  // A JSON object on one line. Empty clears it.
  bool is_import = false;
};

// Gives a message whose ID is the member's read marker, or kBeforeAll.
struct SetMember {
  std::string user;
  bool is_on = true;
  bool is_import = false;

  // A new member's marker. If it is absent, that is the ID of the channel's last message.
  std::optional<MessageId> read_id;
};

// Gives a message whose ID is the marker as it then is. An `id` in the future means now. Fails with
// kNotFound unless the user is a member.
struct MarkRead {
  std::string user;
  MessageId id{};
  bool may_move_back = false;
};

// For an upgraded store: lists and counts those of these replies that still exist and aren't listed
// yet, and records that the channel is counted up to `through`.
struct CountReplies {
  std::vector<MessageId> ids;
  MessageId through{};
};

// Replaces outbox entries by what is left of them. An entry without jobs is removed, and needs only
// its version. It reads nothing.
struct SettleJobs {
  std::vector<OutboxEntry> entries;
};

}  // namespace levee::messages
