#pragma once

#include "archive/discord/data_package.h"
#include "archive/records/source_file.h"
#include "archive/text/buffered_input.h"

namespace levee::archive {

// Reads CSV or TSV. The header is the first line that names the columns which a message needs, and
// it shows the separator.
Result<> read_table(BufferedInput& input, const SourceFile& source, DiscordPackages& packages);

}  // namespace levee::archive
