#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "wire/schema.h"

namespace levee::cli {

// A flag that stands for a field of a request.
struct FieldFlag {
  const char* field;
  const std::optional<std::string>& text;
};

// Sets the fields whose flags were given, reading each as a query string would be read.
Result<> set_fields(wire::Proto& request, std::initializer_list<FieldFlag> flags);

// Returns `text` if it is UTF-8, as every string in a request must be. `argument` names it in the
// error.
Result<std::string> checked_text(std::string_view argument, std::string text);

// Checks the value of a flag that takes JSON, if it was given.
Result<> check_json_flag(std::string_view flag, const std::optional<std::string>& text);

}  // namespace levee::cli
