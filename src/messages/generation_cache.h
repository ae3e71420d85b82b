#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace levee::messages {

// Counts each channel's writes, so that every loop can tell a stale read without a lock or a call
// to another loop. Channels share a fixed number of counters; a hash collision costs a needless
// miss. Thread-safe.
class Generations {
 public:
  Generations() : counters_(kCounters) {}

  std::uint64_t of(std::string_view channel) const { return counters_[slot(channel)].load(); }

  // Must come after the write is visible, and before it is acknowledged.
  void advance(std::string_view channel) { ++counters_[slot(channel)]; }

  // The same for the channel's members, who change far less often than its messages.
  std::uint64_t of_members(std::string_view channel) const {
    return counters_[members_slot(channel)].load();
  }
  void advance_members(std::string_view channel) { ++counters_[members_slot(channel)]; }

  void advance_all() {
    for (std::atomic<std::uint64_t>& counter : counters_) {
      ++counter;
    }
  }

 private:
  static constexpr std::size_t kCounters = 1 << 18;

  static std::size_t slot(std::string_view channel) {
    return std::hash<std::string_view>{}(channel) % kCounters;
  }

  static std::size_t members_slot(std::string_view channel) { return slot(channel) ^ 1; }

  std::vector<std::atomic<std::uint64_t>> counters_;
};

// One loop's most recently used pages, channel tails and memberships, bounded in bytes. Values of
// different types must have different keys.
class GenerationCache {
 public:
  explicit GenerationCache(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  // Null unless the value is there, from this generation of its channel or a later one.
  template <class Value>
  std::shared_ptr<const Value> find(std::string_view key, std::uint64_t generation) {
    const Entry* entry = use(key, generation);
    return entry == nullptr ? nullptr : std::static_pointer_cast<const Value>(entry->value);
  }

  // `generation` must have been read before the value's query began. Of two values from one
  // generation the larger is kept.
  void insert(std::string_view key, std::uint64_t generation, std::shared_ptr<const void> value,
              std::size_t value_bytes);

  // For a value that has gone stale within its generation.
  void forget(std::string_view key);

  std::size_t size_bytes() const { return bytes_; }

 private:
  struct Entry {
    std::string key;
    std::uint64_t generation;
    std::shared_ptr<const void> value;
    std::size_t value_bytes;

    std::size_t size_bytes() const;
  };

  const Entry* use(std::string_view key, std::uint64_t generation);
  void erase(std::list<Entry>::iterator entry);

  const std::size_t max_bytes_;
  std::size_t bytes_ = 0;
  std::list<Entry> recent_first_;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key_;
};

}  // namespace levee::messages
