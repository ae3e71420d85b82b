#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "messages/message.h"

// What the reads of side records take and give.
namespace levee::messages {

inline constexpr std::size_t kDefaultListLimit = 100;
inline constexpr std::size_t kDefaultUserChannelLimit = 200;
inline constexpr std::size_t kMaxListLimit = 1000;

// The most messages whose reactions one user can ask for at once.
inline constexpr std::size_t kMaxReactionLookups = 100;

inline constexpr std::size_t kMaxUserChannels = 5000;
inline constexpr int kMaxUnread = 100;

struct ListQuery {
  // The last listing's cursor, or empty at the start. One that can't be read is kInvalidArgument.
  std::string after;

  std::size_t limit = kDefaultListLimit;
};

// A part of a list. It may be short, or empty, while more follows.
template <class Item>
struct Listing {
  std::vector<Item> items;
  std::optional<std::string> cursor;  // UTF-8. Absent at the end.
};

struct ChannelInfo {
  std::string metadata;  // A JSON object on one line, or empty for none.
  std::optional<Message> last_message;
};

struct Member {
  std::string user;
  MessageId read_id = kBeforeAll;  // kBeforeAll if they have read nothing.

  bool operator==(const Member&) const = default;
};

struct UserReaction {
  MessageId id{};
  std::string emoji;

  bool operator==(const UserReaction&) const = default;
};

// One line of a user's sidebar.
struct UserChannel {
  std::string channel;
  std::optional<Message> last_message;
  MessageId read_id = kBeforeAll;

  // Other people's messages after the marker, and those of them that name the user. Each is counted
  // up to kMaxUnread.
  int unread = 0;
  int mentions = 0;

  bool operator==(const UserChannel&) const = default;
};

}  // namespace levee::messages
