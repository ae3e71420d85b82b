#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "archive/json/json_object.h"
#include "archive/records/import_record.h"
#include "archive/times/time_reader.h"

// DiscordChatExporter writes a channel as a JSON object, which holds its list of messages, or as
// a table.
namespace levee::archive::discord_exporter {

// A channel as the members beside its messages describe it.
struct ChannelHeader {
  static bool is_described_by(const JsonObject& header);
  explicit ChannelHeader(const JsonObject& header);

  std::string id;
  std::string name;
  std::string guild_name;
  std::string topic;
};

// The channel's metadata, if it has a topic.
std::optional<ChatItem> topic_of(const ChannelHeader& channel);

Result<ImportRecord> to_record(JsonObject message, const ChannelHeader& channel, TimeReader& times);

// `names` are those of a table's columns, in lower case.
bool is_table_header(std::span<const std::string> names);

// Reads a table's cell such as "tada (2),wave (1)", which names no users.
std::vector<ChatItem> reactions_in_cell(std::string_view cell);

// The ID in a name such as "Guild - general [123] [part 2].csv", or nothing.
std::string channel_in_name(const std::filesystem::path& path);

// Whether the name holds an ID as long as a Snowflake. A shorter number in brackets may be
// anything, such as a year.
bool is_named_as_export(const std::filesystem::path& path);

}  // namespace levee::archive::discord_exporter
