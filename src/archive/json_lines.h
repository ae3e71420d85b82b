#pragma once

#include "archive/input.h"
#include "archive/reader.h"

namespace levee::archive {

// Enough for the largest message with every byte escaped.
inline constexpr std::size_t kMaxLineBytes = 2 << 20;

// Reads one message from each line that isn't blank. A bad line is refused, and the rest are read.
Result<> read_json_lines(Input& input, RecordSink& sink);

}  // namespace levee::archive
