#include "cli/parser/parser.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>

#include <CLI/CLI.hpp>
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "base/text.h"
#include "cli/parser/completion.h"
#include "cli/parser/config_file.h"
#include "cli/parser/setting_sources.h"
#include "cli/parser/unknown_words.h"

namespace levee::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kMisused = 2;

std::string variable_of(const Flag& flag) {
  return "LEVEE_" + absl::AsciiStrToUpper(absl::StrReplaceAll(flag.name.substr(2), {{"-", "_"}}));
}

// CLI11 by itself would read 010 as eight.
std::string make_decimal(std::string& text) {
  const std::optional<std::int64_t> number = parse_number<std::int64_t>(text);
  if (!number) {
    return "must be a whole number, got " + quote(text);
  }
  text = std::to_string(*number);
  return "";
}

// A character that no real argument can hold. It keeps CLI11 from interpreting an argument, and is
// removed again after parsing.
constexpr char kGuard = '\0';

// CLI11 would take "-word" for a flag. It also ends a command at a "--" that follows an argument.
void guard_dashed_words(std::vector<std::string>& arguments) {
  const auto end_of_flags = std::ranges::find(arguments, "--");
  for (auto argument = arguments.begin(); argument != arguments.end(); ++argument) {
    const bool has_one_dash = argument->starts_with('-') && !argument->starts_with("--");
    if (has_one_dash || argument > end_of_flags) {
      argument->insert(argument->begin(), kGuard);
    }
  }
  std::erase(arguments, "--");
}

std::vector<std::string> guarded_in_reverse(const Command& root, std::span<char*> words) {
  std::vector<std::string> arguments(words.begin(), words.end());

  // CLI11 would split an argument that looks like "[a,b]".
  for (std::string& argument : arguments) {
    if (argument.starts_with('[') && argument.ends_with(']')) {
      argument += kGuard;
    }
  }

  const auto wants_dashed_words = [&](const Command& command) {
    return command.takes_dashed_words && command.name == arguments.front();
  };
  if (!arguments.empty() && std::ranges::any_of(root.subcommands, wants_dashed_words)) {
    guard_dashed_words(arguments);
  }

  std::ranges::reverse(arguments);
  return arguments;
}

std::string unguarded(std::string argument) {
  std::erase(argument, kGuard);
  return argument;
}

template <class Value>
CLI::Option* declare(CLI::App& app, const Flag& flag, Value* target) {
  const std::string help = flag.help + (flag.is_setting ? " [" + variable_of(flag) + "]" : "");

  if constexpr (std::is_same_v<Value, bool>) {
    return app.add_flag(flag.name, *target, help);
  } else {
    CLI::Option* option = app.add_option(flag.name, *target, help);
    if constexpr (std::is_same_v<Value, std::vector<std::string>>) {
      option->allow_extra_args(!flag.name.starts_with('-'));
    } else if constexpr (std::is_same_v<Value, std::string> || std::is_arithmetic_v<Value>) {
      option->capture_default_str();
    }
    if constexpr (std::is_convertible_v<Value, std::optional<std::int64_t>> &&
                  !std::is_floating_point_v<Value>) {
      option->transform(CLI::Validator(make_decimal, ""));
    }
    return option;
  }
}

void declare(CLI::App& app, const Command& command) {
  for (const Flag& flag : command.flags) {
    CLI::Option* option =
        std::visit([&](auto* target) { return declare(app, flag, target); }, flag.target);
    option->required(flag.required)->transform(unguarded);
    if (!flag.excludes.empty()) {
      option->excludes(flag.excludes);
    }
  }

  for (const Command& subcommand : command.subcommands) {
    declare(*app.add_subcommand(subcommand.name, subcommand.help), subcommand);
  }
  if (!command.subcommands.empty()) {
    app.require_subcommand(0, 1);
  }
}

// Gives a flag the values that it would have had if they had been typed after it.
Result<> fill(CLI::Option& option, const std::vector<std::string>& values) {
  const std::string flag = option.get_name();
  const bool is_switch = option.get_expected_max() == 0;
  if (values.size() > 1 && option.get_expected_max() <= 1) {
    return invalid("{} takes one value, not a list", flag);
  }

  try {
    option.add_result(values)->run_callback();
    return {};
  } catch (const CLI::Error& error) {
    return is_switch ? invalid("{} must be true or false, got {}", flag, quote(values.front()))
                     : invalid("{}", error.what());
  }
}

// Fills the settings that have no flag, from the environment and then from the file. Adds each to
// `sources`, also the one that fails.
Result<> fill_settings(CLI::App& app, const Command& command, std::vector<SettingSource>& sources) {
  const auto offer = [&](const SettingSource& source) -> Result<> {
    CLI::Option& option = *app.get_option(source.flag);
    if (!option.empty() || source.values.empty()) {
      return {};
    }
    sources.push_back(source);
    return fill(option, source.values);
  };

  std::vector<std::string> keys;
  for (const Flag& flag : command.flags) {
    if (flag.is_setting) {
      keys.push_back(flag.name.substr(2));
      if (const char* value = std::getenv(variable_of(flag).c_str()); value && *value != '\0') {
        LEVEE_TRY(offer({.flag = flag.name, .name = variable_of(flag), .values = {value}}));
      }
    }
  }

  const CLI::Option* config = app.get_option_no_throw("--config");
  if (config != nullptr && !config->empty()) {
    for (const auto& source : LEVEE_TRY(read_config_file(config->as<std::string>(), keys))) {
      LEVEE_TRY(offer(source));
    }
  }
  return {};
}

// In `levee shards --server X drain 1`, the flag is meant for `drain`.
Result<> hand_down_flags(const CLI::App& parent, CLI::App& chosen) {
  for (const CLI::Option* given : parent.get_options()) {
    if (given->empty()) {
      continue;
    }

    CLI::Option* option = chosen.get_option_no_throw(given->get_name());
    if (option == nullptr) {
      return invalid("`{} {}` has no flag {}", parent.get_name(), chosen.get_name(),
                     quote(given->get_name()));
    }
    LEVEE_TRY(option->empty() ? fill(*option, given->results()) : Result<>());
  }
  return {};
}

// Subcommands come first, because one that stumbles hands the words after "--" back to its parent.
Result<> check_words_are_known(const CLI::App& app, const Command& command,
                               const std::string& path) {
  for (const Command& subcommand : command.subcommands) {
    LEVEE_TRY(check_words_are_known(*app.get_subcommand(subcommand.name), subcommand,
                                    path + " " + subcommand.name));
  }

  for (const std::string& word : app.remaining()) {
    if (word != "--") {
      return invalid("{}", explain_unknown_word(command, path, unguarded(word)));
    }
  }
  return {};
}

// Prints a failure, and gives the exit status.
int report(const Result<>& result, const std::vector<SettingSource>& sources = {}) {
  if (result) {
    return 0;
  }
  fmt::print(stderr, "levee: {}\n", printable(blame_sources(result.error(), sources)));
  return result.error().code == Code::kInvalidArgument ? kMisused : kFailed;
}

Result<> run_and_flush(const Command& command) {
  try {
    LEVEE_TRY(command.run());
  } catch (const std::system_error& error) {  // How fmt reports a failed write.
    return fail(Code::kUnavailable, "{}", error.what());
  }

  if (std::fflush(stdout) != 0) {
    return fail(Code::kUnavailable, "can't write standard output: {}", std::strerror(errno));
  }
  return {};
}

int run_chosen(CLI::App& app, const Command& command) {
  for (const Command& subcommand : command.subcommands) {
    if (app.got_subcommand(subcommand.name)) {
      CLI::App& chosen = *app.get_subcommand(subcommand.name);
      const Result<> handed_down = hand_down_flags(app, chosen);
      return handed_down ? run_chosen(chosen, subcommand) : report(handed_down);
    }
  }

  if (!command.run) {
    fmt::print(stderr, "{}", app.help());
    return kMisused;
  }

  std::vector<SettingSource> sources;
  const Result<> filled = fill_settings(app, command, sources);
  return report(filled ? run_and_flush(command) : filled, sources);
}

}  // namespace

int run_command_line(Command root, const char* version, int argument_count, char** arguments) {
  root.subcommands.push_back(completion_command());

  const std::span<char*> words = std::span(arguments, argument_count).subspan(1);
  if (!words.empty() && words.front() == kCompleteFlag) {
    print_completions(root, words.subspan(1));
    return 0;
  }

  CLI::App app(root.help, root.name);
  app.set_version_flag("--version", fmt::format("{} {}", root.name, version));
  app.set_help_flag("--help", "Print this help");  // With -h, sending "-hello" would print it.
  declare(app, root);

  try {
    app.parse(guarded_in_reverse(root, words));
  } catch (const CLI::ParseError& error) {
    // A misspelled word comes first, because it is often why something else is missing.
    if (const Result<> known = check_words_are_known(app, root, root.name); !known) {
      return report(known);
    }
    return error.get_exit_code() == 0
               ? app.exit(error)
               : report(invalid("{}; --help says more", unguarded(error.what())));
  }
  return run_chosen(app, root);
}

}  // namespace levee::cli
