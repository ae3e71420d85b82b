#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace levee::queue {

// Finds which of any number of named sums are not zero, in bounded memory.
//
// The caller adds every amount once, in a first pass. Each is weighted by a hash of its entry and
// added to one of a fixed number of cells. Only if a cell ends nonzero does the caller add them all
// again, and then the entries of a few such cells are kept in full.
class ZeroSumChecker {
 public:
  struct Entry {
    std::string rule;
    std::string key;
    std::string name;

    auto operator<=>(const Entry&) const = default;
  };

  ZeroSumChecker();

  void add(std::string_view rule, std::string_view key, std::string_view name, std::int64_t amount);

  // Ends the first pass. Returns whether a second is needed.
  bool close_first_pass();

  // After the second pass: some of the nonzero sums, and at least how many more there are.
  const std::map<Entry, std::int64_t>& nonzero_sums() const { return nonzero_sums_; }
  std::size_t unlisted() const { return unlisted_; }

 private:
  std::vector<std::uint64_t> cells_;
  std::uint64_t additions_ = 0;

  std::set<std::size_t> watched_cells_;  // Empty in the first pass.
  std::map<Entry, std::int64_t> nonzero_sums_;
  std::size_t unlisted_ = 0;
};

}  // namespace levee::queue
