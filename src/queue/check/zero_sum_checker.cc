#include "queue/check/zero_sum_checker.h"

#include <xxhash.h>

namespace levee::queue {
namespace {

constexpr int kCellBits = 14;
constexpr std::uint64_t kCells = 1 << kCellBits;

// The second pass watches as many cells as hold about this many additions, but at least one.
constexpr std::uint64_t kWatchedAdditions = 200'000;
constexpr std::uint64_t kMaxWatchedCells = 100;

}  // namespace

ZeroSumChecker::ZeroSumChecker() : cells_(kCells) {}

void ZeroSumChecker::add(std::string_view rule, std::string_view key, std::string_view name,
                         std::int64_t amount) {
  if (amount == 0) {
    return;
  }

  std::uint64_t hash = 0;
  for (const std::string_view part : {rule, key, name}) {
    hash = XXH3_64bits_withSeed(part.data(), part.size(), hash);
  }
  const std::size_t cell = hash >> (std::numeric_limits<std::uint64_t>::digits - kCellBits);

  if (watched_cells_.empty()) {
    // An odd weight can't turn any amount into zero.
    cells_[cell] += (hash | 1) * static_cast<std::uint64_t>(amount);
    ++additions_;
  } else if (watched_cells_.contains(cell)) {
    const auto sum =
        nonzero_sums_.try_emplace({std::string(rule), std::string(key), std::string(name)}).first;

    // A damaged count can be anything, so this may wrap.
    sum->second = static_cast<std::int64_t>(sum->second + static_cast<std::uint64_t>(amount));
    if (sum->second == 0) {
      nonzero_sums_.erase(sum);
    }
  }
}

bool ZeroSumChecker::close_first_pass() {
  const std::uint64_t affordable = kWatchedAdditions / (additions_ / kCells + 1);
  const std::uint64_t most = std::clamp<std::uint64_t>(affordable, 1, kMaxWatchedCells);

  for (std::size_t cell = 0; cell < kCells; ++cell) {
    if (cells_[cell] == 0) {
      continue;
    }

    if (watched_cells_.size() < most) {
      watched_cells_.insert(cell);
    } else {
      ++unlisted_;
    }
  }
  return !watched_cells_.empty();
}

}  // namespace levee::queue
