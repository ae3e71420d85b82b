#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <absl/strings/str_split.h>

#include "base/flag.h"
#include "base/result.h"

namespace levee::cli {

// A command of `levee`. `run` is called once the flags' variables are filled, and must own them. A
// failure goes to standard error. The exit status is then 2 for kInvalidArgument, which means that
// the command was misused, and 1 for any other code.
struct Command {
  std::string name;
  std::string help;
  Flags flags;
  std::function<Result<>()> run;  // May be empty where there are subcommands.
  std::vector<Command> subcommands;

  // Whether "-word" is an argument and not a flag. Only for a command directly below the root.
  bool takes_dashed_words = false;
};

// The command that `Options` describes, with its `Flags flags()` and `Result<> run()`.
template <class Options>
Command make_command(std::string name, std::string help) {
  const auto options = std::make_shared<Options>();
  return {std::move(name), std::move(help), options->flags(), [options] { return options->run(); }};
}

inline bool is_argument(const Flag& flag) {
  return !flag.name.starts_with('-');
}

// A flag may have several, as in "-o,--output". An argument has none.
inline std::vector<std::string> spellings_of(const Flag& flag) {
  if (is_argument(flag)) {
    return {};
  }
  return absl::StrSplit(flag.name, ',');
}

// For an error in the data that a command reads. That is a failure and no misuse, because part of
// the work may have been done.
inline Failure bad_data(Error error) {
  if (error.code == Code::kInvalidArgument) {
    error.code = Code::kFailedPrecondition;
  }
  return Failure(std::move(error));
}

}  // namespace levee::cli
