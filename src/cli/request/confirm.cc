#include "cli/request/confirm.h"

#include <iostream>

#include <absl/strings/ascii.h>
#include <unistd.h>

namespace levee::cli {

Result<> confirm(std::string_view action, std::string_view declined) {
  if (isatty(STDIN_FILENO) == 0) {
    return invalid("add --yes to {}", action);
  }

  fmt::print(stderr, "{}{}? [y/N] ", absl::ascii_toupper(action.front()), action.substr(1));
  std::string answer;
  std::getline(std::cin, answer);
  answer = absl::AsciiStrToLower(absl::StripAsciiWhitespace(answer));
  if (answer != "y" && answer != "yes") {
    return fail(Code::kFailedPrecondition, "{}", declined);
  }
  return {};
}

}  // namespace levee::cli
