#pragma once

#include <string_view>

#include "wire/schema.h"

namespace levee::wire {

// Parses a request. Two bytes can encode an item that takes hundreds in memory, so the lists are
// first checked against the same length limit as in JSON. So is the number of unknown fields.
Result<> read_protobuf(std::string_view bytes, Proto& message);

}  // namespace levee::wire
