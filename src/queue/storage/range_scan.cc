#include "queue/storage/range_scan.h"

#include <limits>

namespace levee::queue {
namespace {

constexpr std::size_t kRowsPerRangeScan = 256;

// Reading this much from a gap costs less than the round trip that it saves.
constexpr std::size_t kGapBytesPerRange = 4 << 10;

using VisitRow = std::function<void(std::size_t, const kv::KeyValue&)>;

std::optional<std::string> scan_up_to(kv::Reader& reader, std::span<const kv::KeyRange> ranges,
                                      Readahead readahead, kv::Isolation isolation,
                                      std::size_t max_rows, const VisitRow& visit) {
  std::string from;
  std::size_t rows_read = 0;
  std::size_t gap_bytes = 0;

  for (std::size_t current = 0; current < ranges.size();) {
    from = std::max(from, ranges[current].begin);
    if (rows_read >= max_rows) {
      return from;
    }

    const bool reads_ahead =
        readahead == Readahead::kOn && gap_bytes <= current * kGapBytesPerRange;
    const std::size_t last = reads_ahead ? ranges.size() - 1 : current;
    const std::vector<kv::KeyValue> rows =
        reader.scan({from, ranges[last].end}, kRowsPerRangeScan, isolation);
    rows_read += rows.size();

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
  return std::nullopt;
}

}  // namespace

void scan_ranges(kv::Reader& reader, std::span<const kv::KeyRange> ranges, Readahead readahead,
                 const VisitRow& visit) {
  scan_up_to(reader, ranges, readahead, kv::Isolation::kSerializable,
             std::numeric_limits<std::size_t>::max(), visit);
}

std::optional<std::string> scan_some_ranges(kv::Reader& reader,
                                            std::span<const kv::KeyRange> ranges,
                                            Readahead readahead, std::size_t max_rows,
                                            const VisitRow& visit) {
  return scan_up_to(reader, ranges, readahead, kv::Isolation::kSnapshot, max_rows, visit);
}

}  // namespace levee::queue
