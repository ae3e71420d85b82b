#include "archive/formats/discord_exporter.h"

#include "archive/formats/records.h"
#include "archive/formats/shown_text.h"
#include "archive/formats/spelling.h"

namespace levee::archive::discord_exporter {
namespace {

// A reference can also be to what was pinned or forwarded, or lie in another channel.
bool is_reply(const Fields& message, const Fields& reference, const Channel& channel) {
  return reference.has("messageId") && reference.text("type") != "Forward" &&
         message.text("type") != "ChannelPinnedMessage" &&
         (!reference.has("channelId") || reference.text("channelId") == channel.id);
}

void add_embeds(const Fields& message, ShownText& shown) {
  for (const Fields& embed : message.text_parts("embeds")) {
    shown.add(embed.object("author").text("name"));
    shown.add_members(embed, {"title", "description"});
    for (const Fields& field : embed.text_parts("fields")) {
      shown.add_labelled(field.text("name"), field.text("value"));
    }
    shown.add(embed.object("footer").text("text"));
  }
}

std::string take_content(Fields& message) {
  std::string content = message.take("content");
  if (!is_blank(content)) {
    return content;
  }

  ShownText shown;
  const Fields forwarded = message.object("forwardedMessage");
  shown.add(forwarded.text("content"));
  add_embeds(forwarded, shown);
  add_embeds(message, shown);
  return shown.content_or(content);
}

}  // namespace

bool Channel::is_described_by(const Fields& header) {
  return header.has("guild") && header.object("channel").has("id");
}

Channel::Channel(const Fields& header)
    : id(header.object("channel").text("id")),
      name(header.object("channel").text("name")),
      guild_name(header.object("guild").text("name")) {}

Result<Record> to_record(Fields message, const Channel& channel, TimeReader& times) {
  const messages::Snowflake id = LEVEE_TRY(parse_snowflake("id", message.take("id")));
  const bool is_on_time =
      !message.has("timestamp") ||
      is_time_of(id, LEVEE_TRY(times.read_sent("timestamp", message.text("timestamp"))));
  if (is_on_time) {
    message.erase("timestamp");
  }

  const std::optional<Time> edited =
      LEVEE_TRY(times.read_edited("timestampEdited", message.take("timestampEdited")));

  std::optional<messages::Snowflake> parent;
  if (const Fields reference = message.object("reference"); is_reply(message, reference, channel)) {
    parent = LEVEE_TRY(parse_snowflake("reference.messageId", reference.text("messageId")));
    message.erase("reference");
  }

  const std::string author(message.object("author").text("id"));
  const std::string content = take_content(message);
  message.add("channel_name", channel.name);
  message.add("guild_name", channel.guild_name);

  Record record = make_record(channel.id, author, content, std::move(message));
  record.message.set_id(number(id));
  set_edit_time(record, edited);
  if (parent) {
    record.message.set_reply_to(number(*parent));
  }
  if (!is_on_time) {
    record.warning = kTimeDiffersFromId;
  }
  return record;
}

bool is_table_header(std::span<const std::string> names) {
  return std::ranges::all_of(std::array{"author", "date", "content"},
                             [&](const char* name) { return std::ranges::count(names, name) > 0; });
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
  constexpr std::size_t kLeastIdDigits = 15;
  return channel_in_name(path).size() >= kLeastIdDigits;
}

}  // namespace levee::archive::discord_exporter
