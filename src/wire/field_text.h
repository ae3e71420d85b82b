#pragma once

#include <string_view>

#include "wire/schema.h"

namespace levee::wire {

// Sets a field from the text of its value, as a path, a query string or a JSON scalar gives it, or
// adds an item to a repeated one. An error starts with the field's name.
Result<> set_from_text(Proto& message, const Field& field, std::string_view text);

// The names of the message's fields, for an error about an unknown one.
std::string field_names(const google::protobuf::Descriptor& type);

}  // namespace levee::wire
