#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace levee::messages {

// A cache's admission filter, which keeps out what is asked for only once. It remembers some
// thousands of recent keys by their hashes, so it may forget one, or rarely mistake one.
class RepeatFilter {
 public:
  // Returns whether the key was added lately.
  bool add(std::string_view key) {
    const std::size_t hash = std::hash<std::string_view>{}(key);
    const auto tag = static_cast<std::uint32_t>(hash / kSlots);
    return std::exchange(tags_[hash % kSlots], tag) == tag;
  }

 private:
  static constexpr std::size_t kSlots = 1 << 14;

  std::vector<std::uint32_t> tags_ = std::vector<std::uint32_t>(kSlots);
};

}  // namespace levee::messages
