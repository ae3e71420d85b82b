#include "server/config/memory_split.h"

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace levee::server {
namespace {

constexpr std::size_t kMebibyte = 1 << 20;
constexpr double kMinMebibytes = 32;
constexpr double kMaxMebibytes = 16 << 20;
constexpr std::size_t kBudgetPerPageCache = 4;

constexpr std::size_t kDefaultBudget = 512 * kMebibyte;
constexpr std::size_t kBudgetPerSearch = 8;
constexpr std::size_t kMaxSearchBytes = 512 * kMebibyte;
constexpr std::size_t kSearchPerBuffer = 8;

SearchMemory search_share_of(std::size_t budget) {
  const std::size_t bytes = std::min(budget / kBudgetPerSearch, kMaxSearchBytes);
  const std::size_t for_buffer = bytes / kSearchPerBuffer;
  return {.index_bytes = bytes - 2 * for_buffer, .buffer_bytes = for_buffer};
}

std::optional<double> parse_mebibytes(std::string_view text) {
  static const std::map<std::string, double> kUnits = {
      {"", 1},         {"m", 1},         {"mb", 1},      {"mib", 1},      {"g", 1 << 10},
      {"gb", 1 << 10}, {"gib", 1 << 10}, {"t", 1 << 20}, {"tb", 1 << 20}, {"tib", 1 << 20},
  };

  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  const std::optional<double> number = parse_number<double>(digits);
  const auto unit = kUnits.find(absl::AsciiStrToLower(std::string(text.substr(digits.size()))));
  return number && unit != kUnits.end() ? std::optional(*number * unit->second) : std::nullopt;
}

}  // namespace

Result<MemorySplit> split_memory(std::string_view memory, std::int64_t page_cache_mb) {
  const std::size_t wanted_for_pages = page_cache_mb * kMebibyte;
  if (memory.empty()) {
    return MemorySplit{.page_cache_bytes = wanted_for_pages,
                       .search = search_share_of(kDefaultBudget)};
  }

  const std::optional<double> mebibytes = parse_mebibytes(memory);
  if (!mebibytes || *mebibytes < kMinMebibytes || *mebibytes > kMaxMebibytes) {
    return invalid("--memory must be a size from 32MiB to 16TiB, such as 4GiB, got {}",
                   quote(memory));
  }

  const auto budget = static_cast<std::size_t>(*mebibytes * kMebibyte);
  const std::size_t for_pages = std::min(wanted_for_pages, budget / kBudgetPerPageCache);
  return MemorySplit{for_pages, budget - for_pages, search_share_of(budget)};
}

}  // namespace levee::server
