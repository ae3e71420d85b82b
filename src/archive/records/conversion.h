#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "archive/json/json_object.h"
#include "archive/records/import_record.h"
#include "base/time.h"
#include "messages/snowflake.h"

// The steps that several formats share in converting another service's record to a message.
namespace levee::archive {

// A message that has no time yet. `rest` is what is left of its record, and becomes its metadata.
ImportRecord make_record(std::string_view channel, std::string_view author,
                         std::string_view content, JsonObject rest);

// A Snowflake that a file gives in digits. `field` names it in the error.
Result<messages::Snowflake> parse_snowflake(std::string_view field, std::string_view text);

// Whether `time` is the time in `id`, within the precision that exports have.
bool is_time_of(messages::Snowflake id, Time time);

inline constexpr std::string_view kTimeDiffersFromId =
    "an ID holds another time than its record gives; the ID was kept, and the time is in metadata";

// Gives the record an ID from its time and the serial number that its source has for it, so that
// every export yields the same ID, and messages with one time stand in the order of their numbers.
void set_serial_id(ImportRecord& record, Time time, std::int64_t serial);

// Adds a user to the record's mentions, unless that is no valid name, is there already, or would be
// more than a message takes.
void add_mention(ImportRecord& record, std::string_view user);

// Adds the users whom its content names as Slack and Discord spell that: <@ID>, <@ID|name>, <@!ID>.
void add_mentions_in_content(ImportRecord& record);

// An edit in 1970 or before is how many programs spell "never".
void set_edit_time(ImportRecord& record, std::optional<Time> time);

}  // namespace levee::archive
