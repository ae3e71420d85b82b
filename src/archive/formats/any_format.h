#pragma once

#include "archive/formats/input.h"
#include "archive/formats/pending_exports.h"
#include "archive/formats/reader.h"

namespace levee::archive {

inline constexpr std::string_view kIsWorkbook =
    "it is a spreadsheet's workbook: save each sheet as CSV, and import those";

// Tells a file's format by how it starts, and reads it.
Result<> read_any_format(Input& input, const Source& source, PendingExports& pending);

}  // namespace levee::archive
