#pragma once

#include <array>
#include <filesystem>
#include <optional>

#include "archive/json/json_object.h"
#include "archive/records/import_record.h"

// A Slack export has a folder for each channel, and in it a list of messages for each day. Beside
// the folders stand its index files, which list the channels and the users.
namespace levee::archive::slack {

inline constexpr std::array<std::string_view, 4> kChannelIndexes = {"channels.json", "groups.json",
                                                                    "mpims.json", "dms.json"};
inline constexpr std::array<std::string_view, 2> kUserIndexes = {"users.json", "org_users.json"};

// The member of a message's metadata that holds Slack's ID of its channel.
inline constexpr std::string_view kSourceChannelId = "source_channel_id";

// Whether the name is that of a day's file. The day is in the workspace's own time zone, so no time
// can be derived from it.
bool is_day_file(const std::filesystem::path& path);
bool is_index_file(const std::filesystem::path& path);

bool is_message(const JsonObject& fields);

// The message's ID that a `ts` gives. `field` names it in the error.
Result<std::int64_t> id_of(std::string_view field, std::string_view ts);

std::string author_of(const JsonObject& message);

Result<ImportRecord> to_record(JsonObject message, std::string_view channel);

// A stored message's metadata, if the message came from Slack.
std::optional<JsonObject> imported_metadata(const v1::Message& message);

}  // namespace levee::archive::slack
