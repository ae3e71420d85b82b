#include "cli/parser/config_file.h"

#include <algorithm>
#include <filesystem>

#include <toml++/toml.h>

#include "base/spelling.h"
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

Result<std::vector<SettingSource>> read_config_file(const std::string& path,
                                                    std::span<const std::string> known) {
  const toml::table table = LEVEE_TRY(parse_toml(path));

  std::vector<SettingSource> settings;
  for (const auto& [key, node] : table) {
    std::string name(key.str());
    std::ranges::replace(name, '_', '-');
    SettingSource setting{.flag = "--" + name,
                          .name = std::string(key.str()),
                          .place = fmt::format("{}:{}", path, key.source().begin.line)};

    if (name == "config" || std::ranges::find(known, name) == known.end()) {
      const std::string advice =
          node.is_table() ? "; the file has no sections or dotted keys" : did_you_mean(name, known);
      return invalid("{}: unknown setting {}{}", setting.place, quote(setting.name),
                     name == "config" ? "" : advice);
    }
    if (std::ranges::count(settings, setting.flag, &SettingSource::flag) > 0) {
      return invalid("{}: {} is set twice", setting.place, setting.name);
    }
    if (!append_values(node, setting.values)) {
      return invalid("{}: {} must be a string, a number, a boolean or a list of them",
                     setting.place, setting.name);
    }
    settings.push_back(std::move(setting));
  }
  return settings;
}

}  // namespace levee::cli
