#pragma once

#include <cstddef>
#include <string_view>

#include "levee/v1/messages.pb.h"

namespace levee::archive {

// How many bytes must be readable after the end of a line.
inline constexpr std::size_t kLinePaddingBytes = 64;

// Reads a line into an empty message as `wire::read_json` does, but without reflection, and so
// several times as fast. It knows only the fields that every exported message has, as strings. For
// any other line, good or bad, it returns false, and leaves the message partly filled.
bool read_plain_message(std::string_view padded_line, v1::ImportedMessage& message);

}  // namespace levee::archive
