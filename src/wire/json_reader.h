#pragma once

#include <string>
#include <string_view>

#include "wire/schema.h"

namespace levee::wire {

inline constexpr int kMaxJsonDepth = 64;

// A list inside the items of another list counts as one, however many of those items it is in.
inline constexpr int kMaxListItems = 100'000;

// Reads a JSON object into any message of the API, in the forms that options.proto describes. An
// unknown or repeated field is an error, and null leaves a field unset. An error names its
// location, as in "messages[3]: content must be a string", or a syntax error's line and column.
Result<> read_json(std::string_view text, Proto& message);

// Checks the text of a JSON_FORM_RAW field, which over gRPC could be anything. Gives it back
// without line breaks or surrounding space, and otherwise unchanged. `field` names it in the error.
Result<std::string> checked_json(std::string_view field, std::string_view text);

}  // namespace levee::wire
