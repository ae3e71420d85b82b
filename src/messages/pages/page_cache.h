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

// A reply, encoded once and shared by all its readers.
using EncodedPage = std::shared_ptr<const std::string>;

// Counts each channel's writes, so that every loop can tell a stale page without a lock or a call
// to another loop. Channels share a fixed number of counters; a hash collision costs a needless
// miss. Thread-safe.
class Generations {
 public:
  Generations() : counters_(kCounters) {}

  std::uint64_t of(std::string_view channel) const { return counters_[slot(channel)].load(); }

  // Must come after the write is visible, and before it is acknowledged.
  void advance(std::string_view channel) { ++counters_[slot(channel)]; }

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

  std::vector<std::atomic<std::uint64_t>> counters_;
};

// One loop's most recently used pages, bounded in bytes.
class PageCache {
 public:
  explicit PageCache(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  // Null unless the page is there, from this generation of its channel or a later one.
  EncodedPage find(std::string_view key, std::uint64_t generation);

  // `generation` must have been read before the page's query began.
  void insert(std::string_view key, std::uint64_t generation, EncodedPage page);

  std::size_t size_bytes() const { return bytes_; }

 private:
  struct Entry {
    std::string key;
    std::uint64_t generation;
    EncodedPage page;

    std::size_t size_bytes() const;
  };

  void erase(std::list<Entry>::iterator entry);

  const std::size_t max_bytes_;
  std::size_t bytes_ = 0;
  std::list<Entry> recent_first_;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key_;
};

}  // namespace levee::messages
