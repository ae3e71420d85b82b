#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace levee {

// A flag or an argument of a command, and the variable that gets its value. What the variable holds
// beforehand is the default. Each part of Levee declares its own, and cli/ parses them all.
struct Flag {
  using Target =
      std::variant<bool*, std::int64_t*, double*, std::string*, std::optional<std::int64_t>*,
                   std::optional<std::string>*, std::vector<std::string>*>;

  // "--node-id", or "CHANNEL" for an argument.
  std::string name;
  Target target;
  std::string help;

  bool required = false;

  // Without the flag, the value comes from LEVEE_NODE_ID, or else from `node-id` in --config's
  // file.
  bool is_setting = false;

  // The name of an earlier flag that can't be given together with this one.
  std::string excludes;
};

using Flags = std::vector<Flag>;

inline Flag setting(std::string name, Flag::Target target, std::string help) {
  return {.name = std::move(name), .target = target, .help = std::move(help), .is_setting = true};
}

inline Flag required(std::string name, Flag::Target target, std::string help) {
  return {.name = std::move(name), .target = target, .help = std::move(help), .required = true};
}

// `flags` with `more` after them.
inline Flags operator+(Flags flags, const Flags& more) {
  flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

}  // namespace levee
