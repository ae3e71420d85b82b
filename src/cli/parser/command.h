#pragma once

#include <functional>
#include <memory>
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

// The command that `Options` describes, with its `Flags flags()` and `Result<> run()`.
template <class Options>
Command make_command(std::string name, std::string help) {
  const auto options = std::make_shared<Options>();
  return {std::move(name), std::move(help), options->flags(), [options] { return options->run(); }};
}

}  // namespace levee::cli
