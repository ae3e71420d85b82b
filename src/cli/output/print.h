#pragma once

#include <string>
#include <string_view>

#include "wire/schema.h"

namespace levee::cli {

// Prints the message on one line of standard output.
void print_json(const wire::Proto& message);

// Prints a line to standard error for each store that a backup or a check doesn't cover. `lead`
// begins the line.
void warn_of_left_out(std::string_view lead,
                      const google::protobuf::RepeatedPtrField<std::string>& urls);

}  // namespace levee::cli
