#include "cli/output/units.h"

#include <array>
#include <cmath>

#include <fmt/format.h>

namespace levee::cli {

std::string format_rate(double per_second) {
  if (per_second > 0 && per_second < 10) {
    return fmt::format("{:.1f}", per_second);
  }
  return fmt::format("{}", fmt::group_digits(static_cast<std::uint64_t>(std::round(per_second))));
}

std::string format_share(double fraction) {
  return fmt::format("{:.0f}%", fraction * 100);
}

std::string format_ms(double milliseconds) {
  if (milliseconds < 1) {
    return fmt::format("{:.0f}us", milliseconds * 1000);
  }
  return milliseconds < 1000 ? format_rate(milliseconds) + "ms"
                             : format_rate(milliseconds / 1000) + "s";
}

std::string format_bytes(std::uint64_t bytes) {
  constexpr std::array kUnits = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};

  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 999.5; ++unit) {
    amount /= 1000;
  }
  return fmt::format("{:.3g} {}", amount, kUnits.at(unit));
}

std::string format_count(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

}  // namespace levee::cli
