#include "cli/parser/parser.h"

#include <cstdlib>
#include <cstring>
#include <span>

#include <CLI/CLI.hpp>
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "base/text.h"
#include "cli/parser/completion.h"
#include "cli/parser/config_file.h"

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

// CLI11 splits an argument that looks like "[a,b]". Appending a character that no real argument can
// hold prevents that. It is removed again after parsing.
constexpr char kBracketGuard = '\0';

std::vector<std::string> guarded_in_reverse(std::span<char*> arguments) {
  std::vector<std::string> guarded(arguments.rbegin(), arguments.rend());
  for (std::string& argument : guarded) {
    if (argument.starts_with('[') && argument.ends_with(']')) {
      argument += kBracketGuard;
    }
  }
  return guarded;
}

std::string unguarded(std::string argument) {
  std::erase(argument, kBracketGuard);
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

// Gives a setting that has no value yet the one from `source`.
Result<> fill(CLI::Option& option, const std::vector<std::string>& values,
              std::string_view source) {
  try {
    if (option.empty() && !values.empty()) {
      option.add_result(values)->run_callback();
    }
    return {};
  } catch (const CLI::Error& error) {
    return invalid("{}: {}", source, error.what());
  }
}

Result<> fill_settings(CLI::App& app, const Command& command) {
  std::vector<std::string> keys;
  for (const Flag& flag : command.flags) {
    if (flag.is_setting) {
      keys.push_back(flag.name.substr(2));
      if (const char* value = std::getenv(variable_of(flag).c_str()); value && *value != '\0') {
        LEVEE_TRY(fill(*app.get_option(flag.name), {value}, variable_of(flag)));
      }
    }
  }

  const CLI::Option* config = app.get_option_no_throw("--config");
  if (config != nullptr && !config->empty()) {
    const auto path = config->as<std::string>();
    for (const auto& [key, values] : LEVEE_TRY(read_config_file(path, keys))) {
      LEVEE_TRY(fill(*app.get_option("--" + key), values, path));
    }
  }
  return {};
}

int report(const Result<>& result, int status_of_failure) {
  if (result) {
    return 0;
  }
  fmt::print(stderr, "levee: {}\n", printable(result.error().message));
  return status_of_failure;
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
  if (const Result<> filled = fill_settings(app, command); !filled) {
    return report(filled, kMisused);
  }

  for (const Command& subcommand : command.subcommands) {
    if (app.got_subcommand(subcommand.name)) {
      return run_chosen(*app.get_subcommand(subcommand.name), subcommand);
    }
  }

  if (!command.run) {
    fmt::print(stderr, "{}", app.help());
    return kMisused;
  }
  return report(run_and_flush(command), kFailed);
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
    app.parse(guarded_in_reverse(words));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kMisused;
  }
  return run_chosen(app, root);
}

}  // namespace levee::cli
