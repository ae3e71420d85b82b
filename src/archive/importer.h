#pragma once

#include <span>
#include <string>

#include "archive/run/import_run.h"
#include "messages/scan.h"

namespace levee::archive {

// Imports files, folders and archives, and adds to the summary as it goes. A bad record or file is
// reported, and doesn't stop the rest. After a failure, importing again finishes the job. An option
// that no file has a use for is an error, and nothing is written.
//
// The messages are first sorted by channel and time. That brings each millisecond's together, so
// they can be matched with what the store has, in bounded memory, whatever the files' order.
// Reactions, pins, members and channel metadata are written after all the messages.
Result<> import_files(std::span<const std::string> paths, const ImportRun& run);

// The same for rows of a database's table. They have IDs, so they need no sorting.
Result<> import_rows(std::span<const messages::ForeignTable::Row> rows, const ImportRun& run);

}  // namespace levee::archive
