#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "kv/kv.h"

namespace levee::queue {

// Whether one scan may cover several ranges, and so read the rows between them too. That pays where
// each scan is a round trip. On RocksDB a seek is cheap, and the gaps may be full of tombstones.
enum class Readahead { kOff, kOn };

// Visits the rows of ranges that ascend and don't overlap, each with the index of its range. What
// it reads from the gaps is at most a few kilobytes for each range, and one scan more.
void scan_ranges(kv::Reader& reader, std::span<const kv::KeyRange> ranges, Readahead readahead,
                 const std::function<void(std::size_t, const kv::KeyValue&)>& visit);

// The same at snapshot isolation, for about `max_rows` rows, those of the gaps included. Returns
// the key to continue from, or none at the end.
std::optional<std::string> scan_some_ranges(
    kv::Reader& reader, std::span<const kv::KeyRange> ranges, Readahead readahead,
    std::size_t max_rows, const std::function<void(std::size_t, const kv::KeyValue&)>& visit);

}  // namespace levee::queue
