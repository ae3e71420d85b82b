#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

namespace levee::activity {

// Finds the names with the most weight in a stream of any number of names, in bounded memory.
//
// It is Metwally's Space-Saving algorithm, with eviction in bulk so that an update is one hash
// lookup: when the table is full, the lighter half is evicted. A new name may have been evicted
// before, so its rank starts at the highest rank that was evicted. A name with over 2/kCapacity of
// all the weight is never missing.
//
// A Tally has += and `weight()`. A name's tally counts only what was added since the name last
// entered the table, so it is never too high.
template <class Tally>
class HeavyHitters {
 public:
  static constexpr std::size_t kCapacity = 512;

  struct NamedTally {
    std::string name;
    Tally tally;
  };

  void add(std::string_view name, const Tally& tally) {
    total_ += tally;
    add_to_entry(name, tally);
  }

  void operator+=(const HeavyHitters& other) {
    total_ += other.total_;
    for (const auto& [name, entry] : other.entries_) {
      add_to_entry(name, entry.tally);
    }
  }

  // Exact, evicted names included.
  const Tally& total() const { return total_; }

  // The names with the highest `score`, which takes a Tally, highest first.
  template <class Score>
  std::vector<NamedTally> hottest(std::size_t limit, Score score) const {
    std::vector<NamedTally> all;
    all.reserve(entries_.size());
    for (const auto& [name, entry] : entries_) {
      all.push_back({name, entry.tally});
    }

    std::ranges::sort(all, {}, [&](const NamedTally& each) {
      return std::pair(-score(each.tally), std::string_view(each.name));
    });
    all.resize(std::min(limit, all.size()));
    return all;
  }

  std::size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    std::int64_t rank() const { return initial_rank + tally.weight(); }

    std::int64_t initial_rank = 0;
    Tally tally;
  };

  void add_to_entry(std::string_view name, const Tally& tally) {
    auto found = entries_.find(absl::string_view(name.data(), name.size()));
    if (found == entries_.end()) {
      if (entries_.size() == kCapacity) {
        evict_lighter_half();
      }
      found = entries_.emplace(std::string(name), Entry{.initial_rank = evicted_rank_}).first;
    }
    found->second.tally += tally;
  }

  void evict_lighter_half() {
    std::vector<std::int64_t> ranks;
    ranks.reserve(entries_.size());
    for (const auto& [name, entry] : entries_) {
      ranks.push_back(entry.rank());
    }

    const auto median = ranks.begin() + ranks.size() / 2 - 1;
    std::ranges::nth_element(ranks, median);
    evicted_rank_ = *median;
    absl::erase_if(entries_, [&](const auto& each) { return each.second.rank() <= evicted_rank_; });
  }

  absl::flat_hash_map<std::string, Entry> entries_;
  std::int64_t evicted_rank_ = 0;
  Tally total_;
};

}  // namespace levee::activity
