#pragma once

#include "cli/parser/command.h"

namespace levee::cli {

// Fills the flags of the command that the arguments name, runs it, and gives the exit status: 0, 1
// if the command failed, or 2 if it was misused.
//
// A setting comes from its flag, or else its LEVEE_* variable, or else the TOML file that the
// command's --config names, if it has that flag. `root` gains the command `completion`.
int run_command_line(Command root, const char* version, int argument_count, char** arguments);

}  // namespace levee::cli
