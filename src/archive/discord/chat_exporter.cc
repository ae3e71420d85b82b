#include "archive/discord/chat_exporter.h"

#include "archive/records/conversion.h"
#include "archive/records/visible_text.h"
#include "archive/text/ascii.h"

namespace levee::archive::discord_exporter {
namespace {

// A reference can also be to what was pinned or forwarded, or lie in another channel.
bool is_reply(const JsonObject& message, const JsonObject& reference,
              const ChannelHeader& channel) {
  return reference.has("messageId") && reference.text("type") != "Forward" &&
         message.text("type") != "ChannelPinnedMessage" &&
         (!reference.has("channelId") || reference.text("channelId") == channel.id);
}

void add_embeds(const JsonObject& message, VisibleText& visible) {
  for (const JsonObject& embed : message.list_items("embeds")) {
    visible.add(embed.object("author").text("name"));
    visible.add_members(embed, {"title", "description"});
    for (const JsonObject& field : embed.list_items("fields")) {
      visible.add_labelled(field.text("name"), field.text("value"));
    }
    visible.add(embed.object("footer").text("text"));
  }
}

std::string take_content(JsonObject& message) {
  std::string content = message.take("content");
  if (!is_blank(content)) {
    return content;
  }

  VisibleText visible;
  const JsonObject forwarded = message.object("forwardedMessage");
  visible.add(forwarded.text("content"));
  add_embeds(forwarded, visible);
  add_embeds(message, visible);
  return visible.content_or(content);
}

// The export doesn't say when a message was pinned, so pins take the order of their messages.
std::vector<ChatItem> reactions_and_pin(const JsonObject& message, messages::Snowflake id) {
  ReactionList reactions;
  for (const JsonObject& reaction : message.list_items("reactions")) {
    reactions.add(reaction.object("emoji").text("name"), reaction.text("count"),
                  reaction.list_texts("users", "id"));
  }

  std::vector<ChatItem> items = reactions.items();
  if (message.text("isPinned") == "true") {
    items.push_back(pin_item(time_of(id)));
  }
  return items;
}

}  // namespace

bool ChannelHeader::is_described_by(const JsonObject& header) {
  return header.has("guild") && header.object("channel").has("id");
}

ChannelHeader::ChannelHeader(const JsonObject& header)
    : id(header.object("channel").text("id")),
      name(header.object("channel").text("name")),
      guild_name(header.object("guild").text("name")),
      topic(header.object("channel").text("topic")) {}

std::optional<ChatItem> topic_of(const ChannelHeader& channel) {
  if (channel.topic.empty()) {
    return std::nullopt;
  }

  JsonObject metadata;
  metadata.append("topic", channel.topic);
  ChatItem item = metadata_item(metadata);
  item.record.set_channel_id(channel.id);
  return item;
}

Result<ImportRecord> to_record(JsonObject message, const ChannelHeader& channel,
                               TimeReader& times) {
  const messages::Snowflake id = LEVEE_TRY(parse_snowflake("id", message.take("id")));
  const bool time_matches_id =
      !message.has("timestamp") ||
      is_time_of(id, LEVEE_TRY(times.read_sent("timestamp", message.text("timestamp"))));
  if (time_matches_id) {
    message.erase("timestamp");
  }

  const std::optional<Time> edited =
      LEVEE_TRY(times.read_edited("timestampEdited", message.take("timestampEdited")));

  std::optional<messages::Snowflake> parent;
  if (const JsonObject reference = message.object("reference");
      is_reply(message, reference, channel)) {
    parent = LEVEE_TRY(parse_snowflake("reference.messageId", reference.text("messageId")));
    message.erase("reference");
  }

  const std::string author(message.object("author").text("id"));
  const std::string content = take_content(message);
  message.add("channel_name", channel.name);
  message.add("guild_name", channel.guild_name);

  const std::vector<std::string> mentions = message.list_texts("mentions", "id");
  std::vector<ChatItem> chat = reactions_and_pin(message, id);

  ImportRecord record = make_record(channel.id, author, content, std::move(message));
  record.chat = std::move(chat);
  for (const std::string& user : mentions) {
    add_mention(record, user);
  }

  record.message.set_id(number(id));
  set_edit_time(record, edited);
  if (parent) {
    record.message.set_reply_to(number(*parent));
  }
  if (!time_matches_id) {
    record.warning = kTimeDiffersFromId;
  }
  return record;
}

bool is_table_header(std::span<const std::string> names) {
  return std::ranges::all_of(std::array{"author", "date", "content"},
                             [&](const char* name) { return std::ranges::count(names, name) > 0; });
}

std::vector<ChatItem> reactions_in_cell(std::string_view cell) {
  ReactionList reactions;
  while (!cell.empty()) {
    const auto [reaction, rest] = cut_at(cell, ',');
    const auto [emoji, count] = cut_at(trim(reaction), '(');
    if (count.ends_with(')')) {
      reactions.add(trim(emoji), count.substr(0, count.size() - 1), {});
    }
    cell = rest;
  }
  return reactions.items();
}

std::string channel_in_name(const std::filesystem::path& path) {
  const std::string name = path.filename();

  std::string_view rest = name;
  for (std::size_t open = rest.rfind('['); open != std::string_view::npos; open = rest.rfind('[')) {
    const std::string_view inside = rest.substr(open + 1, rest.find(']', open) - open - 1);
    if (is_digits(inside)) {
      return std::string(inside);
    }
    rest = rest.substr(0, open);
  }
  return "";
}

bool is_named_as_export(const std::filesystem::path& path) {
  constexpr std::size_t kMinIdDigits = 15;
  return channel_in_name(path).size() >= kMinIdDigits;
}

}  // namespace levee::archive::discord_exporter
