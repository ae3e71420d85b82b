#pragma once

#include "archive/formats/pending_exports.h"
#include "archive/records/source_file.h"
#include "archive/text/buffered_input.h"

namespace levee::archive {

inline constexpr std::string_view kIsWorkbook =
    "it is a spreadsheet's workbook: save each sheet as CSV, and import those";

// Detects a file's format from its name and its first bytes, and reads it.
Result<> read_any_format(BufferedInput& input, const SourceFile& source, PendingExports& pending);

}  // namespace levee::archive
