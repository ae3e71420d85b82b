#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/flag.h"
#include "base/result.h"

namespace levee::cli {

// A command of `levee`. `run` is called once the flags' variables are filled, and must own them. A
// failure goes to standard error, and makes the exit status 1.
struct Command {
  std::string name;
  std::string help;
  Flags flags;
  std::function<Result<>()> run;  // May be empty where there are subcommands.
  std::vector<Command> subcommands;
};

// One for each file of this folder.
Command serve_command();
Command send_command();
Command history_command();
Command channels_command();
Command enqueue_command();
Command work_command();
Command jobs_command();
Command accounts_command();
Command shards_command();
Command import_command();
Command export_command();
Command drop_slack_tokens_command();
Command backup_command();
Command restore_command();
Command check_command();
Command salvage_command();
Command ring_command();
Command migrate_command();
Command top_command();
Command partitions_command();
Command demo_command();

// The command that `Options` describes, with its `Flags flags()` and `Result<> run()`.
template <class Options>
Command make_command(std::string name, std::string help) {
  const auto options = std::make_shared<Options>();
  return {std::move(name), std::move(help), options->flags(), [options] { return options->run(); }};
}

}  // namespace levee::cli
