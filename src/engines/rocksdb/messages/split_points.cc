#include "engines/rocksdb/messages/split_points.h"

#include <algorithm>
#include <ranges>

#include "base/bytes.h"
#include "engines/rocksdb/messages/message_reader.h"
#include "engines/rocksdb/range_iterator.h"

namespace levee::rocks {
namespace {

constexpr std::uint64_t kMinPartBytes = 8 << 20;
constexpr std::uint64_t kToleranceBytes = kMinPartBytes / 8;

// Estimates sizes within a table from its files' indexes, without reading a row.
class SizeEstimator {
 public:
  SizeEstimator(Database& database, Table table) : database_(database), table_(table) {}

  std::uint64_t bytes_between(std::string_view begin, std::string_view end) const {
    const rocksdb::Range range(begin, end);
    std::uint64_t bytes = 0;
    const rocksdb::Status status =
        database_.raw().GetApproximateSizes(database_.table(table_), &range, 1, &bytes);
    return status.ok() ? bytes : 0;
  }

  // Builds a key that has about `offset` bytes before it, by a binary search for each of its bytes.
  // Returns kEndOfKeys if a compaction has just made the table smaller than `offset`.
  std::string key_at(std::uint64_t offset) const {
    std::string key;
    do {
      const auto is_within = [&](int byte) {
        return bytes_between("", key + static_cast<char>(byte)) <= offset;
      };
      const auto byte_values = std::views::iota(1, 256);
      key += static_cast<char>(std::ranges::partition_point(byte_values, is_within) -
                               byte_values.begin());
    } while (key != kEndOfKeys && bytes_between(key, prefix_end(key)) > kToleranceBytes);
    return key;
  }

 private:
  Database& database_;
  Table table_;
};

}  // namespace

std::vector<std::string> split_points(Database& database, Table table, std::size_t parts) {
  const SizeEstimator estimator(database, table);
  const std::uint64_t total = estimator.bytes_between("", kEndOfKeys);
  parts = std::min(parts, total / kMinPartBytes);

  const RangeIterator keys(database, table, {}, "", std::string(kEndOfKeys));
  std::vector<std::string> cuts;
  for (std::size_t part = 1; part < parts; ++part) {
    keys->Seek(estimator.key_at(total / parts * part));
    if (keys->Valid() && (cuts.empty() || cuts.back() < keys.key())) {
      cuts.emplace_back(keys.key());
    }
  }
  return cuts;
}

}  // namespace levee::rocks
