#include "cli/parser/completion.h"

#include <algorithm>

#include "base/text.h"

namespace levee::cli {
namespace {

constexpr std::string_view kBashScript = R"script(_levee() {
  local program=${1/#\~/$HOME}
  mapfile -t COMPREPLY < <("$program" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" | cut -f1)
}
complete -o default -F _levee levee
)script";

constexpr std::string_view kZshScript = R"script(#compdef levee
_levee() {
  local -a offers=(${(f)"$(${~words[1]} --complete "${(@)words[2,CURRENT]}")"})
  offers=("${(@)offers/$'\t'/:}")
  _describe levee offers || _files
}
if [[ $funcstack[1] == _levee ]]; then _levee; else compdef _levee levee; fi
)script";

struct CompletionOptions {
  Flags flags() { return {required("SHELL", &shell, "bash or zsh")}; }

  Result<> run() const {
    if (shell != "bash" && shell != "zsh") {
      return invalid("SHELL must be bash or zsh, got {}", quote(shell));
    }
    fmt::print("{}", shell == "bash" ? kBashScript : kZshScript);
    return {};
  }

  std::string shell;
};

bool takes_value(const Command& command, std::string_view word) {
  return std::ranges::any_of(command.flags, [word](const Flag& flag) {
    return std::ranges::count(spellings_of(flag), word) > 0 &&
           !std::holds_alternative<bool*>(flag.target);
  });
}

// The command whose flags or subcommands may follow `words`, or null if only a value may.
const Command* command_after(const Command& root, std::span<char* const> words) {
  const Command* command = &root;
  bool awaits_value = false;

  for (const std::string_view word : words) {
    const auto subcommand = std::ranges::find(command->subcommands, word, &Command::name);

    if (awaits_value) {
      awaits_value = word == "=";  // Bash makes three words of --flag=value.
    } else if (word == "--") {
      return nullptr;
    } else if (subcommand != command->subcommands.end()) {
      command = &*subcommand;
    } else {
      awaits_value = takes_value(*command, word);
    }
  }
  return awaits_value ? nullptr : command;
}

}  // namespace

Command completion_command() {
  return make_command<CompletionOptions>("completion", "Print a shell's completion script");
}

void print_completions(const Command& root, std::span<char* const> words) {
  const Command* command =
      words.empty() ? nullptr : command_after(root, words.first(words.size() - 1));
  if (command == nullptr) {
    return;
  }

  const std::string_view typed = words.back();
  const auto offer = [typed](std::string_view word, std::string_view help) {
    if (word.starts_with(typed)) {
      fmt::print("{}\t{}\n", word, help);
    }
  };

  for (const Command& subcommand : command->subcommands) {
    offer(subcommand.name, subcommand.help);
  }

  const bool has_only_flags =
      command->subcommands.empty() && std::ranges::none_of(command->flags, is_argument);
  if (typed.starts_with('-') || has_only_flags) {
    for (const Flag& flag : command->flags) {
      for (const std::string& spelling : spellings_of(flag)) {
        offer(spelling, flag.help);
      }
    }
    offer("--help", "Print the help");
    if (command == &root) {
      offer("--version", "Print the version");
    }
  }
}

}  // namespace levee::cli
