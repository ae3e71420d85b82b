#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "wire/schema.h"

namespace levee::cli {

// Prints the message on one line of standard output.
void print_json(const wire::Proto& message);

// Prints {"exported":2} or "exported 2 messages".
void print_messages_done(std::string_view verb, std::uint64_t count, bool as_json);

// Prints a line to standard error for each store that a backup or a check doesn't cover. `lead`
// begins the line.
void warn_of_left_out(std::string_view lead,
                      const google::protobuf::RepeatedPtrField<std::string>& urls);

}  // namespace levee::cli
