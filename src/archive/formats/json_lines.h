#pragma once

#include <variant>

#include "archive/records/source_file.h"
#include "archive/text/buffered_input.h"

namespace levee::archive {

// Whether the file starts as JSON Lines of Levee's messages does, even if some of them are bad.
bool is_json_lines(BufferedInput& input, const SourceFile& source);

// Reads one record from each line that isn't blank.
Result<> read_json_lines(BufferedInput& input, const SourceFile& source);

// A line that `levee export` writes: a message, or a reaction, pin, member or channel's metadata.
using NativeRecord = std::variant<ImportRecord, v1::ChatRecord>;
Result<NativeRecord> read_native_record(std::string_view json);

// Gives such a record to the sink. A missing channel or author is taken from the flags.
Result<> add_native_record(const SourceFile& source, const RecordLocation& location,
                           Result<NativeRecord>&& record);

}  // namespace levee::archive
