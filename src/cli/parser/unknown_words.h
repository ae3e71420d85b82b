#pragma once

#include <string>
#include <string_view>

#include "cli/parser/command.h"

namespace levee::cli {

// Says why `command` doesn't take `word`, and offers the nearest subcommand or flag. `path` is the
// command as it is typed, such as "levee migrate". A flag's value is never repeated.
std::string explain_unknown_word(const Command& command, std::string_view path,
                                 std::string_view word);

}  // namespace levee::cli
