#include "base/spelling.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace levee {
namespace {

// The optimal string alignment distance: an edit inserts, removes or replaces a byte, or swaps two
// neighbours.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;

  for (std::size_t down = 1; down <= from.size(); ++down) {
    two_above.swap(above);
    above.swap(row);
    row[0] = down;

    for (std::size_t across = 1; across <= to.size(); ++across) {
      const std::size_t replaced = above[across - 1] + (from[down - 1] == to[across - 1] ? 0 : 1);
      row[across] = std::min({replaced, above[across] + 1, row[across - 1] + 1});

      if (down > 1 && across > 1 && from[down - 1] == to[across - 2] &&
          from[down - 2] == to[across - 1]) {
        row[across] = std::min(row[across], two_above[across - 2] + 1);
      }
    }
  }
  return row.back();
}

// Neither case nor a flag's dashes count.
std::string letters_of(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of('-'), name.size()));
  return absl::AsciiStrToLower(std::string(name.substr(0, kMaxNameBytes)));
}

}  // namespace

std::string did_you_mean(std::string_view typed, std::span<const std::string> names) {
  constexpr std::size_t kLettersPerEdit = 3;

  const std::string letters = letters_of(typed);
  const std::size_t most_edits = letters.size() / kLettersPerEdit;

  const std::string* nearest = nullptr;
  std::size_t fewest_edits = 0;
  for (const std::string& name : names) {
    const std::string candidate = letters_of(name);
    const std::size_t edits = edit_distance(letters, candidate);
    const bool is_near = edits <= most_edits || (most_edits > 0 && candidate.starts_with(letters));

    if (is_near && (nearest == nullptr || edits < fewest_edits)) {
      nearest = &name;
      fewest_edits = edits;
    }
  }
  return nearest != nullptr ? fmt::format("; did you mean {}?", quote(*nearest)) : "";
}

}  // namespace levee
