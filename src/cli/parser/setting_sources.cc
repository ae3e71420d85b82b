#include "cli/parser/setting_sources.h"

#include <algorithm>
#include <string_view>

namespace levee::cli {
namespace {

// Replaces each flag that has a source. The first place in a file begins the message, as in a
// compiler's error.
std::string with_flags_renamed(std::string_view rest, const std::vector<SettingSource>& sources) {
  std::string renamed;
  std::string first_place;

  for (std::size_t start = rest.find("--"); start != std::string_view::npos;
       start = rest.find("--")) {
    renamed += rest.substr(0, start);
    rest.remove_prefix(start);
    const std::string_view flag =
        rest.substr(0, rest.find_first_not_of("-abcdefghijklmnopqrstuvwxyz0123456789"));
    rest.remove_prefix(flag.size());

    const auto source = std::ranges::find(sources, flag, &SettingSource::flag);
    if (source == sources.end()) {
      renamed += flag;
      continue;
    }

    renamed += source->name;
    if (first_place.empty()) {
      first_place = source->place;
    } else if (!source->place.empty() && source->place != first_place) {
      renamed += fmt::format(" ({})", source->place);
    }
  }
  return fmt::format("{}{}{}{}", first_place, first_place.empty() ? "" : ": ", renamed, rest);
}

// Shorter values, such as "on" or "1", could be in a message by chance.
bool shows_path_or_address(std::string_view message, const SettingSource& source) {
  return std::ranges::any_of(source.values, [message](std::string_view value) {
    return value.size() > 1 && value.find_first_of("/:.") != std::string_view::npos &&
           message.contains(value);
  });
}

}  // namespace

std::string blame_sources(const Error& error, const std::vector<SettingSource>& sources) {
  // In other errors a flag is advice on what to type next.
  if (error.code == Code::kInvalidArgument) {
    if (std::string renamed = with_flags_renamed(error.message, sources);
        renamed != error.message) {
      return renamed;
    }
  }

  std::string message = error.message;
  for (const SettingSource& source : sources) {
    if (source.flag != "--config" && shows_path_or_address(error.message, source)) {
      message += fmt::format(" (from {}{}{})", source.name, source.place.empty() ? "" : " at ",
                             source.place);
    }
  }
  return message;
}

}  // namespace levee::cli
