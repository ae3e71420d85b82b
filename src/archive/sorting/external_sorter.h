#pragma once

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <functional>
#include <future>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace levee::archive {

// An external merge sort: orders any number of records bytewise, in bounded memory. What doesn't
// fit goes to sorted runs under TMPDIR. Those files are unlinked, so they vanish however the
// process ends.
class ExternalSorter {
 public:
  static constexpr std::size_t kDefaultMemoryBytes = 96 << 20;

  explicit ExternalSorter(std::size_t memory_bytes = kDefaultMemoryBytes);

  Result<> add(std::string_view record);

  // Visits every record in order, or until a visit fails. Nothing may be added after it.
  Result<> drain(const std::function<Result<>(std::string_view record)>& visit);

 private:
  // A record, which compares as its bytes do. The first 16 are copied into two words, because most
  // comparisons end within them.
  struct SortItem {
    explicit SortItem(std::string_view all);
    auto operator<=>(const SortItem&) const = default;

    std::uint64_t first_word = 0;
    std::uint64_t second_word = 0;
    std::string_view bytes;
  };

  // Records in memory. They point into the arena, so it may only grow while it is empty.
  struct Chunk {
    std::vector<char> arena;
    std::vector<SortItem> records;
  };

  static void sort(std::vector<SortItem>& records);
  static Result<std::fstream> write_run(Chunk& chunk);
  Result<> begin_spill();
  Result<> finish_spill();
  Result<> merge(const std::function<Result<>(std::string_view record)>& visit);

  const std::size_t chunk_bytes_;
  std::vector<std::fstream> runs_;

  // One chunk fills while another thread sorts and writes the other.
  Chunk filling_;
  Chunk spilling_;
  std::future<Result<std::fstream>> spill_;
};

}  // namespace levee::archive
