#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/btree_map.h>

#include "kv/kv.h"

namespace levee::rocks {

// A read cache for the first row of a range. The queue consumes its indexes from the front, one row
// at a time, and a seek costs RocksDB as much as twenty steps. So a scan that continues an earlier
// one reads ahead. Not thread-safe.
class RangeCache {
 public:
  static constexpr std::size_t kReadAheadRows = 16;

  explicit RangeCache(kv::Reader& stored) : stored_(stored) {}

  std::optional<kv::KeyValue> first_row(const kv::KeyRange& range);

  // Call it after every successful commit.
  void apply(const kv::Transaction::Writes& writes);

  void clear();
  std::size_t bytes() const { return bytes_; }

 private:
  // A copy of all the rows from some key up to, but without, `end`.
  struct Window {
    std::string end;
    std::vector<kv::KeyValue> rows;
  };

  // By the key at which each begins. They don't overlap.
  using Windows = absl::btree_map<std::string, Window>;

  static std::size_t bytes_of(const Windows::value_type& window);

  std::optional<kv::KeyValue> read(const kv::KeyRange& range, std::size_t rows);
  void drop_windows(const std::string& begin, const std::string& end);
  void apply_to(Window& window, const std::string& key, const kv::Value& value);

  kv::Reader& stored_;
  Windows windows_;
  std::size_t bytes_ = 0;
};

}  // namespace levee::rocks
