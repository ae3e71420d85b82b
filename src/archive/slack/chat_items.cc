#include "archive/slack/chat_items.h"

#include <algorithm>

#include "archive/slack/record.h"
#include "archive/times/time_reader.h"

namespace levee::archive::slack {
namespace {

// `pinned_at` is a Unix time. Where the export has none, the message's `ts` takes its place.
ChatItem pin_at(std::string_view pinned_at, std::string_view ts) {
  return pin_item(parse_unix_time("pin", pinned_at.empty() ? ts : pinned_at).value_or(Time()));
}

}  // namespace

std::vector<ChatItem> reactions_of(const JsonObject& message) {
  ReactionList reactions;
  for (const JsonObject& reaction : message.list_items("reactions")) {
    reactions.add(reaction.text("name"), reaction.text("count"), reaction.list_texts("users"));
  }
  return reactions.items();
}

std::optional<ChatItem> pin_of(const JsonObject& message, std::string_view channel_id) {
  const bool is_pinned = std::ranges::any_of(
      message.list_texts("pinned_to"),
      [&](const std::string& channel) { return channel_id.empty() || channel == channel_id; });
  if (!is_pinned) {
    return std::nullopt;
  }
  return pin_at(message.object("pinned_info").text("pinned_ts"), message.text("ts"));
}

std::vector<ChatItem> items_of_channel(const JsonObject& entry) {
  std::vector<ChatItem> items;

  // A pinned message's `id` is its `ts`. A pinned file has the file's ID there, and is left out.
  for (const JsonObject& pin : entry.list_items("pins")) {
    if (const Result<std::int64_t> id = id_of("id", pin.text("id"))) {
      items.push_back(pin_at(pin.text("created"), pin.text("id")));
      items.back().record.mutable_pin()->set_id(*id);
    }
  }

  for (const std::string& user : entry.list_texts("members")) {
    items.push_back(member_item(user));
  }

  JsonObject metadata;
  metadata.append("topic", entry.object("topic").text("value"));
  metadata.append("purpose", entry.object("purpose").text("value"));
  if (metadata.has("topic") || metadata.has("purpose")) {
    items.push_back(metadata_item(metadata));
  }
  return items;
}

}  // namespace levee::archive::slack
