#pragma once

#include "levee/v1/messages.pb.h"

namespace levee::cli {

// Prints the message on one line of standard output, with its control characters escaped.
void print_message_line(const v1::Message& message, bool names_channel);

}  // namespace levee::cli
