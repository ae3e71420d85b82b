#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "archive/files/output_file.h"
#include "archive/run/progress.h"
#include "client/client.h"

namespace levee::archive {

struct ExportSelection {
  std::set<std::string> channels;  // None means all.
  std::string author;              // Empty means any.
};

// Writes the channels as JSON Lines, each oldest first, and gives the number of messages. Each
// channel's reactions, pins, members and metadata follow its messages; for an author, only their
// own reactions and membership do. Writes that arrive meanwhile may or may not be included.
Result<std::uint64_t> export_channels(client::Client& client, const ExportSelection& selection,
                                      OutputFile& output, const OnProgress& on_progress);

}  // namespace levee::archive
