#pragma once

#include <optional>
#include <string_view>

#include "archive/formats/fields.h"

// Where a workspace keeps edits and deletions, its export has an entry for each among the messages,
// with a `ts` of its own. Nobody saw these as messages.
namespace levee::archive::slack {

bool is_log_entry(const Fields& record);

// The `ts` of the message that an entry is about. Empty if it doesn't say.
std::string subject_ts(const Fields& entry);

// The message as it stood after the entry, or nothing if it was deleted. `message` is how it stood
// before, if the export has it.
std::optional<Fields> apply_log_entry(std::optional<Fields> message, const Fields& entry);

}  // namespace levee::archive::slack
