#pragma once

#include "archive/formats/input.h"
#include "archive/formats/reader.h"

namespace levee::archive {

// Whether the file starts as JSON Lines of Levee's messages does, even if some of them are bad.
bool is_json_lines(Input& input, const Source& source);

// Reads one message from each line that isn't blank.
Result<> read_json_lines(Input& input, const Source& source);

// A message as `levee export` writes it.
Result<Record> read_own_message(std::string_view json);

// Gives such a message to the sink, with the channel and the author of the flags if it has none.
Result<> take_own_message(const Source& source, const Place& place, Result<Record>&& record);

}  // namespace levee::archive
