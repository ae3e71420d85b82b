#pragma once

#include <string>
#include <string_view>

#include "wire/schema.h"

namespace levee::wire {

// Any message of the API as JSON on one line, in the forms that options.proto describes. A field
// that can be absent is printed when it is set; the others always are, unless their form says not.
void append_json(std::string& out, const Proto& message);
std::string to_json(const Proto& message);

// `text`, which must be UTF-8, as a JSON string.
void append_json_string(std::string& out, std::string_view text);

// Whether that string would differ from `text` in more than its quotes.
bool needs_json_escapes(std::string_view text);

void append_json_time(std::string& out, Time time);

}  // namespace levee::wire
