#include "cli/parser/unknown_words.h"

#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"

namespace levee::cli {
namespace {

std::vector<std::string> flag_names(const Command& command) {
  std::vector<std::string> names = {"--help"};
  for (const Flag& flag : command.flags) {
    std::ranges::move(spellings_of(flag), std::back_inserter(names));
  }
  return names;
}

std::string explain_flag(const Command& command, std::string_view path, std::string_view flag) {
  const auto takes_flag = [flag](const Command& subcommand) {
    return std::ranges::count(flag_names(subcommand), flag) > 0;
  };

  std::string advice = did_you_mean(flag, flag_names(command));
  if (std::ranges::any_of(command.subcommands, takes_flag)) {
    advice = "; put it after the command that it is for";
  } else if (advice.empty() && std::ranges::any_of(command.flags, is_argument)) {
    advice = fmt::format("; see `{} --help`, or put -- before an argument that starts with a dash",
                         path);
  } else if (advice.empty()) {
    advice = fmt::format("; `{} --help` lists the flags", path);
  }
  return fmt::format("`{}` has no flag {}{}", path, quote(flag), advice);
}

std::string explain_command(const Command& command, std::string_view path, std::string_view word) {
  std::vector<std::string> names;
  std::vector<std::string> nested;  // Those that are one level further down, with this very name.
  for (const Command& subcommand : command.subcommands) {
    names.push_back(subcommand.name);
    if (std::ranges::count(subcommand.subcommands, word, &Command::name) > 0) {
      nested.push_back(fmt::format("{} {}", subcommand.name, word));
    }
  }

  std::string advice = nested.empty() ? did_you_mean(word, names) : did_you_mean(nested[0], nested);
  if (advice.empty()) {
    advice = fmt::format("; the commands are {}", fmt::join(names, ", "));
  }
  return fmt::format("`{}` has no command {}{}", path, quote(word), advice);
}

}  // namespace

std::string explain_unknown_word(const Command& command, std::string_view path,
                                 std::string_view word) {
  if (word.size() > 1 && word.starts_with('-')) {
    return explain_flag(command, path, cut_at(word, '=').before);
  }
  if (!command.subcommands.empty()) {
    return explain_command(command, path, word);
  }

  const std::string advice = did_you_mean(word, flag_names(command));
  return fmt::format("{} is one argument too many for `{}`{}", quote(word), path,
                     advice.empty() ? "; put quotes around a value that has spaces" : advice);
}

}  // namespace levee::cli
