#pragma once

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace levee::archive {

// Sorts any number of records, byte by byte, in bounded memory. What doesn't fit goes to sorted
// runs under TMPDIR, which have no name, and so vanish however the process ends.
class Sorter {
 public:
  static constexpr std::size_t kDefaultMemoryBytes = 96 << 20;

  explicit Sorter(std::size_t memory_bytes = kDefaultMemoryBytes);

  Result<> add(std::string_view record);

  // Visits every record in order, or until a visit fails. Nothing may be added after it.
  Result<> drain(const std::function<Result<>(std::string_view record)>& visit);

 private:
  Result<> spill();
  Result<> merge(const std::function<Result<>(std::string_view record)>& visit);

  std::size_t memory_bytes_;
  std::string arena_;
  std::vector<std::string_view> records_;
  std::vector<std::fstream> runs_;
};

}  // namespace levee::archive
