#pragma once

#include <span>
#include <string>
#include <vector>

#include "archive/run/import_run.h"
#include "archive/slack/workspaces.h"

namespace levee::archive::slack {

// Chooses the channel that each Slack channel is imported into, so that it neither merges with
// another nor splits in two. Slack's names are unique only within a workspace, and can change.
//
// A channel that an earlier import brought in keeps its name. One that would merge with another is
// reported, and its files are discarded.
Result<std::vector<std::string>> choose_channel_names(std::span<const SourceChannel> sources,
                                                      const ImportRun& run, RecordSink& sink);

}  // namespace levee::archive::slack
