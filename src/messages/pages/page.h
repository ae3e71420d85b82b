#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/pages/cursor.h"
#include "messages/store.h"

namespace levee::messages {

inline constexpr std::size_t kDefaultPageLimit = 50;
inline constexpr std::size_t kMaxPageLimit = 100;

// A reply, encoded once and shared by all its readers.
using EncodedPage = std::shared_ptr<const std::string>;

struct PageQuery {
  enum class Anchor { kNewest, kBefore, kAfter, kAround };

  Anchor anchor = Anchor::kNewest;
  Cursor cursor = Cursor::at(kAfterAll);
  std::size_t limit = kDefaultPageLimit;
  bool with_replies = true;

  // If set, the page has only the replies to this ID, which need not be a message's.
  std::optional<MessageId> thread;
};

struct Page {
  std::vector<Message> messages;  // Newest first.

  // What to give as `before` and as `after` to go on. Absent where nothing more lies that way.
  std::optional<MessageId> older;
  std::optional<MessageId> newer;

  bool operator==(const Page&) const = default;
};

Task<Result<Page>> read_page(LiveStore& store, std::string_view channel, PageQuery query);

}  // namespace levee::messages
