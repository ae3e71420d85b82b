#include "cli/parser/config_file.h"

#include <algorithm>
#include <filesystem>

#include <toml++/toml.h>

#include "base/text.h"

namespace levee::cli {
namespace {

Result<toml::table> parse_toml(const std::string& path) {
  if (std::error_code error; std::filesystem::is_directory(path, error) || error) {
    return invalid("can't read {}: {}", path, error ? error.message() : "it is a folder");
  }

  try {
    return toml::parse_file(path);
  } catch (const toml::parse_error& error) {
    return invalid("{}:{}: {}", path, error.source().begin.line, error.description());
  }
}

// Returns false for what no flag could take.
bool append_values(const toml::node& node, std::vector<std::string>& values) {
  if (const toml::array* list = node.as_array()) {
    return std::ranges::all_of(*list, [&](auto& item) { return append_values(item, values); });
  }

  if (node.is_string()) {
    values.push_back(*node.value<std::string>());
  } else if (node.is_boolean()) {
    values.push_back(fmt::to_string(*node.value<bool>()));
  } else if (node.is_integer()) {
    values.push_back(fmt::to_string(*node.value<std::int64_t>()));
  } else if (node.is_floating_point()) {
    values.push_back(fmt::to_string(*node.value<double>()));
  } else {
    return false;
  }
  return true;
}

}  // namespace

Result<ConfigValues> read_config_file(const std::string& path, std::span<const std::string> known) {
  const toml::table table = LEVEE_TRY(parse_toml(path));

  ConfigValues settings;
  for (const auto& [key, node] : table) {
    const std::string place = fmt::format("{}:{}", path, key.source().begin.line);
    std::string name(key.str());
    std::ranges::replace(name, '_', '-');

    if (name == "config" || std::ranges::find(known, name) == known.end()) {
      return invalid("{}: unknown setting {}", place, quote(key.str()));
    }
    if (settings.contains(name)) {
      return invalid("{}: {} is set twice", place, name);
    }
    if (!append_values(node, settings[name])) {
      return invalid("{}: {} must be a string, a number, a boolean or a list of them", place, name);
    }
  }
  return settings;
}

}  // namespace levee::cli
