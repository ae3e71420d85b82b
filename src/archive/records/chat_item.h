#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "archive/json/json_object.h"
#include "base/bytes.h"
#include "base/time.h"
#include "levee/v1/chat.pb.h"

namespace levee::archive {

using Reactions = v1::ChatRecord::Reactions;

// One emoji's reactions to a message, a pin, a member or a channel's metadata, with what the import
// must know to write it.
struct ChatItem {
  static ChatItem decode(ByteReader& in);
  ByteWriter& encode(ByteWriter& out) const;

  v1::ChatRecord record;
  Time pinned_at{};  // Puts a channel's pins in order. Equal times keep the order of reading.

  // It is a line of Levee's own format, and so an error if it can't be stored. What was derived
  // from another service's record only earns a warning.
  bool is_native = false;

  // The store had its message before this import, and so may count some of these reactions.
  bool may_be_counted = false;
};

// These leave the channel to the caller, and so the message of a pin.
ChatItem pin_item(Time pinned_at);
ChatItem member_item(std::string_view user);
ChatItem metadata_item(const JsonObject& metadata);

// Collects the reactions that an export gives for one message.
class ReactionList {
 public:
  // `count`, in digits, includes the `users`. Emojis with one name are added up, and one whose name
  // is not valid is left out.
  void add(std::string_view emoji, std::string_view count, std::span<const std::string> users);

  // One for each emoji, in the order in which they came.
  std::vector<ChatItem> items() const;

 private:
  struct EmojiUsers {
    std::string emoji;
    std::int64_t count = 0;
    std::set<std::string> users;
  };

  std::vector<EmojiUsers> emojis_;
};

// How many users reacted, named or not.
std::int64_t total_of(const Reactions& reactions);

// Adds what another export has about the same message. For each emoji, the higher count wins.
void merge_items(std::vector<ChatItem>& items, std::span<const ChatItem> others);

}  // namespace levee::archive
