#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/store.h"

namespace levee::messages {

// A sidebar looks at no more of a channel's messages than this.
inline constexpr std::size_t kMaxTailRows = 1000;

// What a sidebar needs of a channel's newest messages. It is the same for every user.
struct Tail {
  struct Entry {
    MessageId id{};
    std::string author_id;
    std::vector<std::string> mentions;
  };

  std::optional<Message> last_message;  // With its summary.
  std::vector<Entry> entries;           // Newest first, from the last message on.

  // It has every message from this ID on. kBeforeAll means the whole channel.
  MessageId oldest = kAfterAll;

  std::size_t reads = 0;
  std::size_t entry_bytes = 0;

  // False once it has the whole channel, or has reached the bounds on its work.
  bool can_grow() const;

  bool has_message_below(MessageId id) const { return !entries.empty() && entries.back().id < id; }

  std::size_t size_bytes() const;
};

// Reads further back. The first call reads a few rows, which is all that most channels need.
Task<Result<>> grow_tail(LiveStore& store, std::string_view channel, Tail& tail);

}  // namespace levee::messages
