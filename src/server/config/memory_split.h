#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/result.h"

namespace levee::server {

struct MemorySplit {
  std::size_t page_cache_bytes = 0;

  // For the caches and write buffers of all embedded stores together. Absent for their default.
  std::optional<std::size_t> embedded_bytes;
};

// `memory` is the value of --memory, which is empty if the flag wasn't given.
Result<MemorySplit> split_memory(std::string_view memory, std::int64_t page_cache_mb);

}  // namespace levee::server
