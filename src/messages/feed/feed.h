#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "messages/store.h"

namespace levee::messages {

inline constexpr std::size_t kDefaultFeedLimit = 100;
inline constexpr std::size_t kMaxFeedLimit = 1000;

struct Change {
  enum class Type { kSent, kEdited, kDeleted, kPurged, kUpdated };

  Type type = Type::kSent;
  Version version{};  // Its position in the channel's sequence.
  Message message;    // Sent, edited or updated: the message as it now is.
  MessageId id{};     // Deleted: its ID. Purged: the ID before which all was purged.
};

struct Feed {
  std::vector<Change> changes;  // Oldest first.
  Version cursor{};
  bool caught_up = false;

  // Whether records after the cursor that was asked for may have expired.
  bool resync = false;

  // The kImported records, if they were asked for. Some may lie beyond the cursor, and come again.
  std::vector<ChangeRecord> imports;
};

// The part of a channel's sequence to read.
struct FeedWindow {
  Version after{};

  // Everything up to here is visible, and nothing more will be written there. Sends and records are
  // read at different moments, so without this bound the cursor could pass one that came in
  // between.
  Version horizon{};

  std::size_t limit = kDefaultFeedLimit;
  bool with_updates = false;
  std::size_t max_bytes = kMaxReplyBytes;
  bool with_imports = false;
};

// Merges the channel's sends with its change records. The feed may be empty though not caught up.
Task<Result<Feed>> read_feed(LiveStore& store, std::string_view channel, FeedWindow window);

}  // namespace levee::messages
