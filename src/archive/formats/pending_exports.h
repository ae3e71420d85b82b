#pragma once

#include "archive/discord/data_package.h"
#include "archive/slack/workspaces.h"

namespace levee::archive {

// The exports whose files describe each other. An archive can hold those files in any order, so
// their messages are deferred here until all files have been read.
struct PendingExports {
  DiscordPackages packages;
  slack::Workspaces workspaces;
};

}  // namespace levee::archive
