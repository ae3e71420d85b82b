#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "archive/json/json_object.h"
#include "archive/records/chat_item.h"

// The reactions, pins, members and topics of a Slack export.
namespace levee::archive::slack {

std::vector<ChatItem> reactions_of(const JsonObject& message);

// The message's pin, if the message says that it is pinned in the channel. `channel_id` is Slack's,
// or empty if that is unknown.
std::optional<ChatItem> pin_of(const JsonObject& message, std::string_view channel_id);

// The pins, members, topic and purpose in an entry of one of the `kChannelIndexes`.
std::vector<ChatItem> items_of_channel(const JsonObject& entry);

}  // namespace levee::archive::slack
