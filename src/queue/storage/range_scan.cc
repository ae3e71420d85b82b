#include "queue/storage/range_scan.h"

namespace levee::queue {
namespace {

constexpr std::size_t kRowsPerRangeScan = 256;

// Reading this much from a gap costs less than the round trip that it saves.
constexpr std::size_t kGapBytesPerRange = 4 << 10;

}  // namespace

void scan_ranges(kv::Reader& reader, std::span<const kv::KeyRange> ranges, Readahead readahead,
                 const std::function<void(std::size_t, const kv::KeyValue&)>& visit) {
  std::string from;
  std::size_t gap_bytes = 0;

  for (std::size_t current = 0; current < ranges.size();) {
    const bool reads_ahead =
        readahead == Readahead::kOn && gap_bytes <= current * kGapBytesPerRange;
    const std::size_t last = reads_ahead ? ranges.size() - 1 : current;
    const std::vector<kv::KeyValue> rows =
        reader.scan({std::max(from, ranges[current].begin), ranges[last].end}, kRowsPerRangeScan,
                    kv::Isolation::kSerializable);

    for (const kv::KeyValue& row : rows) {
      while (row.key >= ranges[current].end) {
        ++current;
      }
      if (row.key >= ranges[current].begin) {
        visit(current, row);
      } else {
        gap_bytes += row.key.size() + row.value.size();
      }
    }

    if (rows.size() < kRowsPerRangeScan) {
      current = last + 1;
    } else {
      from = kv::key_after(rows.back().key);
    }
  }
}

}  // namespace levee::queue
