#pragma once

#include "archive/formats/input.h"
#include "archive/formats/pending_exports.h"
#include "archive/formats/reader.h"

namespace levee::archive {

// Finds the lists of messages in a JSON document, and gives each to the reader of its format.
Result<> read_json_document(Input& input, const Source& source, PendingExports& pending);

}  // namespace levee::archive
