#pragma once

#include "archive/formats/discord_package.h"
#include "archive/slack/workspaces.h"

namespace levee::archive {

// The exports whose files describe each other. An archive has those in any order, so their messages
// wait here until all files have been read.
struct PendingExports {
  DiscordPackages packages;
  slack::Workspaces workspaces;
};

}  // namespace levee::archive
