#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/result.h"

namespace levee::server {

struct SearchMemory {
  std::size_t index_bytes = 0;  // For the embedded index.

  // For the writes that wait to be indexed, and as much again for those on their way in.
  std::size_t buffer_bytes = 0;
};

struct MemorySplit {
  std::size_t page_cache_bytes = 0;

  // For the caches and write buffers of all embedded stores together. Absent for their default.
  std::optional<std::size_t> embedded_bytes;

  // It comes out of the embedded stores' part, once there is an index.
  SearchMemory search;
};

// `memory` is the value of --memory, which is empty if the flag wasn't given.
Result<MemorySplit> split_memory(std::string_view memory, std::int64_t page_cache_mb);

}  // namespace levee::server
