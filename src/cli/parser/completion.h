#pragma once

#include <span>
#include <string_view>

#include "cli/parser/command.h"

namespace levee::cli {

// A shell's script knows no command or flag. At each Tab it runs `levee --complete WORD...`.
inline constexpr std::string_view kCompleteFlag = "--complete";

// `levee completion SHELL`, which prints that script.
Command completion_command();

// Prints what the last of `words`, which may be empty, could become: one a line, with a tab and its
// help. Prints nothing where a value belongs, and the shell then offers file names.
void print_completions(const Command& root, std::span<char* const> words);

}  // namespace levee::cli
