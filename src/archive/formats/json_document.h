#pragma once

#include "archive/formats/pending_exports.h"
#include "archive/records/source_file.h"
#include "archive/text/buffered_input.h"

namespace levee::archive {

// Finds the lists of messages in a JSON document, and gives each to the reader of its format.
Result<> read_json_document(BufferedInput& input, const SourceFile& source,
                            PendingExports& pending);

}  // namespace levee::archive
