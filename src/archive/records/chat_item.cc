#include "archive/records/chat_item.h"

#include <algorithm>

#include "base/text.h"
#include "messages/chat/writes.h"
#include "wire/names.h"

namespace levee::archive {
namespace {

Reactions* find_reactions(std::vector<ChatItem>& items, std::string_view emoji) {
  const auto found = std::ranges::find_if(items, [&](const ChatItem& item) {
    return item.record.has_reaction() && item.record.reaction().emoji() == emoji;
  });
  return found != items.end() ? found->record.mutable_reaction() : nullptr;
}

}  // namespace

ChatItem ChatItem::decode(ByteReader& in) {
  ChatItem item;
  const std::string_view bytes = in.sized();
  LEVEE_CHECK(item.record.ParseFromArray(bytes.data(), bytes.size()));
  item.pinned_at = from_unix_ms(in.signed_varint());
  item.is_native = in.byte() != 0;
  item.may_be_counted = in.byte() != 0;
  return item;
}

ByteWriter& ChatItem::encode(ByteWriter& out) const {
  out.sized(record.SerializeAsString()).signed_varint(to_unix_ms(pinned_at));
  return out.byte(is_native ? 1 : 0).byte(may_be_counted ? 1 : 0);
}

ChatItem pin_item(Time pinned_at) {
  ChatItem item{.pinned_at = pinned_at};
  item.record.mutable_pin();
  return item;
}

// No other service exports read markers.
ChatItem member_item(std::string_view user) {
  ChatItem item;
  item.record.mutable_member()->set_id(std::string(user));
  item.record.mutable_member()->set_has_read_all(true);
  return item;
}

ChatItem metadata_item(const JsonObject& metadata) {
  ChatItem item;
  item.record.mutable_channel()->set_metadata(metadata.to_json());
  return item;
}

void ReactionList::add(std::string_view emoji, std::string_view count,
                       std::span<const std::string> users) {
  auto found = std::ranges::find(emojis_, emoji, &EmojiUsers::emoji);
  if (found == emojis_.end()) {
    // One emoji too many is kept, so that the store's refusal tells the user of the limit.
    if (!wire::check_new_name("emoji", emoji) || emojis_.size() > messages::kMaxEmojis) {
      return;
    }
    found = emojis_.insert(found, EmojiUsers{.emoji = std::string(emoji)});
  }

  found->count += std::clamp<std::int64_t>(parse_number<std::int64_t>(count).value_or(0), 0,
                                           messages::kMaxUnnamedReactions - found->count);
  for (const std::string& user : users) {
    if (wire::check_new_name("user", user)) {
      found->users.insert(user);
    }
  }
}

std::vector<ChatItem> ReactionList::items() const {
  std::vector<ChatItem> items;
  for (const auto& [emoji, count, users] : emojis_) {
    Reactions& reactions = *items.emplace_back().record.mutable_reaction();
    reactions.set_emoji(emoji);
    reactions.mutable_users()->Add(users.begin(), users.end());
    if (count > reactions.users_size()) {
      reactions.set_unnamed(count - reactions.users_size());
    }
  }
  return items;
}

std::int64_t total_of(const Reactions& reactions) {
  return reactions.users_size() + reactions.unnamed();
}

void merge_items(std::vector<ChatItem>& items, std::span<const ChatItem> others) {
  for (const ChatItem& other : others) {
    const Reactions& theirs = other.record.reaction();
    Reactions* ours = other.record.has_reaction() ? find_reactions(items, theirs.emoji()) : nullptr;
    if (ours == nullptr) {
      items.push_back(other);
    } else if (total_of(theirs) > total_of(*ours)) {
      *ours = theirs;
    }
  }
}

}  // namespace levee::archive
