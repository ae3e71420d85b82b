#pragma once

#include <optional>
#include <string_view>

#include "archive/json/json_object.h"

// If a workspace retains edits and deletions, its export has an entry for each among the messages,
// with a `ts` of its own. Slack never showed these entries as messages.
namespace levee::archive::slack {

bool is_log_entry(const JsonObject& record);

// The `ts` of the message that an entry is about. Empty if it doesn't say.
std::string subject_ts(const JsonObject& entry);

// The message as it stood after the entry, or nothing if it was deleted. `message` is how it stood
// before, if the export has it.
std::optional<JsonObject> apply_log_entry(std::optional<JsonObject> message,
                                          const JsonObject& entry);

}  // namespace levee::archive::slack
