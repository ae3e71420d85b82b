#pragma once

#include "archive/records/source_file.h"
#include "archive/text/buffered_input.h"

namespace levee::archive {

// Whether the file starts as JSON Lines of Levee's messages does, even if some of them are bad.
bool is_json_lines(BufferedInput& input, const SourceFile& source);

// Reads one message from each line that isn't blank.
Result<> read_json_lines(BufferedInput& input, const SourceFile& source);

// A message as `levee export` writes it.
Result<ImportRecord> read_native_message(std::string_view json);

// Gives such a message to the sink. A missing channel or author is taken from the flags.
Result<> add_native_message(const SourceFile& source, const RecordLocation& location,
                            Result<ImportRecord>&& record);

}  // namespace levee::archive
