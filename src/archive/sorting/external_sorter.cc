#include "archive/sorting/external_sorter.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <filesystem>
#include <queue>

#include <boost/endian/conversion.hpp>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <unistd.h>

namespace levee::archive {
namespace {

constexpr std::size_t kWriteBytes = 256 << 10;

// The runs' read buffers share the memory of one chunk, within these bounds.
constexpr std::size_t kMinReadBytes = 8 << 10;
constexpr std::size_t kMaxReadBytes = 64 << 10;

// Sorted records lie all over their chunk, so each is fetched this long before it is copied.
constexpr std::size_t kRecordsFetchedAhead = 12;
constexpr std::size_t kCacheLineBytes = 64;

// In a run, this comes before each record.
using RecordSize = std::uint32_t;

Failure temporary_file_failure() {
  return fail(Code::kUnavailable, "can't use a temporary file: {}; TMPDIR sets its folder",
              std::strerror(errno));
}

Result<std::fstream> open_run() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "levee-import-XXXXXX";
  const int descriptor = error ? -1 : mkstemp(path.data());
  if (descriptor < 0) {
    return temporary_file_failure();
  }

  std::fstream run(path, std::ios::in | std::ios::out | std::ios::binary);
  close(descriptor);
  unlink(path.c_str());
  return run;
}

// Reads a run back, one record at a time.
class RunReader {
 public:
  RunReader(std::fstream& run, std::size_t buffer_bytes) : run_(run), buffer_bytes_(buffer_bytes) {}

  // Valid until the next `advance`.
  std::string_view record() const { return record_; }

  // Returns false at the end of the run.
  Result<bool> advance() {
    RecordSize size = 0;
    if (!has_buffered(sizeof(size))) {
      return unread_.empty() && !run_.bad() ? Result<bool>(false) : temporary_file_failure();
    }

    std::memcpy(&size, unread_.data(), sizeof(size));
    if (!has_buffered(sizeof(size) + size)) {
      return temporary_file_failure();
    }
    record_ = unread_.substr(sizeof(size), size);
    unread_.remove_prefix(sizeof(size) + size);
    return true;
  }

 private:
  bool has_buffered(std::size_t bytes) {
    if (unread_.size() < bytes) {
      const std::size_t kept = unread_.size();
      buffer_.erase(0, buffer_.size() - kept);
      buffer_.resize(std::max(bytes, buffer_bytes_));
      run_.read(buffer_.data() + kept, std::ssize(buffer_) - kept);
      buffer_.resize(kept + run_.gcount());
      unread_ = buffer_;
    }
    return unread_.size() >= bytes;
  }

  std::fstream& run_;
  const std::size_t buffer_bytes_;
  std::string buffer_;
  std::string_view unread_;  // The end of the buffer.
  std::string_view record_;
};

void fetch_start_of(std::string_view record) {
  for (const std::size_t line : {0, 1, 2}) {
    __builtin_prefetch(record.data() + std::min(record.size(), line * kCacheLineBytes));
  }
}

}  // namespace

ExternalSorter::SortItem::SortItem(std::string_view all) : bytes(all) {
  std::array<std::uint64_t, 2> words{};
  if (all.size() >= sizeof(words)) {
    std::memcpy(words.data(), all.data(), sizeof(words));
  } else {
    all.copy(reinterpret_cast<char*>(words.data()), all.size());
  }

  first_word = boost::endian::big_to_native(words[0]);
  second_word = boost::endian::big_to_native(words[1]);
}

ExternalSorter::ExternalSorter(std::size_t memory_bytes) : chunk_bytes_(memory_bytes / 2) {}

Result<> ExternalSorter::add(std::string_view record) {
  auto& [arena, records] = filling_;
  const std::size_t index_bytes = records.size() * sizeof(SortItem);
  if (arena.size() + index_bytes + record.size() > chunk_bytes_ && !records.empty()) {
    LEVEE_TRY(begin_spill());
  }

  if (arena.empty()) {
    arena.reserve(std::max(chunk_bytes_, record.size()));
  }
  const auto copy = arena.insert(arena.end(), record.begin(), record.end());
  records.emplace_back(record).bytes = std::string_view(copy, arena.end());
  return {};
}

// A sort by the words alone needs no branches. Only records with equal words are then compared.
void ExternalSorter::sort(std::vector<SortItem>& records) {
  const auto words_of = [](const SortItem& item) {
    return (static_cast<unsigned __int128>(item.first_word) << 64) | item.second_word;
  };
  boost::sort::pdqsort_branchless(records.begin(), records.end(),
                                  [&](const SortItem& left, const SortItem& right) {
                                    return words_of(left) < words_of(right);
                                  });

  for (auto first = records.begin(); first != records.end();) {
    const auto last = std::find_if(first + 1, records.end(), [&](const SortItem& item) {
      return words_of(item) != words_of(*first);
    });
    std::ranges::sort(first, last, {}, &SortItem::bytes);
    first = last;
  }
}

Result<std::fstream> ExternalSorter::write_run(Chunk& chunk) {
  std::fstream run = LEVEE_TRY(open_run());

  sort(chunk.records);
  std::string block;
  for (std::size_t index = 0; index < chunk.records.size(); ++index) {
    if (index + kRecordsFetchedAhead < chunk.records.size()) {
      fetch_start_of(chunk.records[index + kRecordsFetchedAhead].bytes);
    }

    const SortItem& record = chunk.records[index];
    const auto size = static_cast<RecordSize>(record.bytes.size());
    block.append(reinterpret_cast<const char*>(&size), sizeof(size)).append(record.bytes);
    if (block.size() >= kWriteBytes) {
      run << block;
      block.clear();
    }
  }
  if (!(run << block).flush() || !run.seekg(0)) {
    return temporary_file_failure();
  }

  chunk.records.clear();
  chunk.arena.clear();
  return run;
}

Result<> ExternalSorter::begin_spill() {
  LEVEE_TRY(finish_spill());
  std::swap(filling_, spilling_);
  spill_ = std::async(std::launch::async, write_run, std::ref(spilling_));
  return {};
}

Result<> ExternalSorter::finish_spill() {
  if (spill_.valid()) {
    runs_.push_back(LEVEE_TRY(spill_.get()));
  }
  return {};
}

Result<> ExternalSorter::drain(const std::function<Result<>(std::string_view record)>& visit) {
  if (spill_.valid()) {
    LEVEE_TRY(begin_spill());
    LEVEE_TRY(finish_spill());
    for (Chunk* const chunk : {&filling_, &spilling_}) {
      chunk->records.shrink_to_fit();
      chunk->arena.shrink_to_fit();
    }
    return merge(visit);
  }

  sort(filling_.records);
  for (const SortItem& record : filling_.records) {
    LEVEE_TRY(visit(record.bytes));
  }
  return {};
}

Result<> ExternalSorter::merge(const std::function<Result<>(std::string_view record)>& visit) {
  using Head = std::pair<SortItem, RunReader*>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;

  const std::size_t buffer_bytes =
      std::clamp(chunk_bytes_ / runs_.size(), kMinReadBytes, kMaxReadBytes);
  std::deque<RunReader> readers;
  for (std::fstream& run : runs_) {
    RunReader& reader = readers.emplace_back(run, buffer_bytes);
    if (LEVEE_TRY(reader.advance())) {
      heads.emplace(SortItem(reader.record()), &reader);
    }
  }

  // A run stays out of the heap for as long as it has the least record.
  while (!heads.empty()) {
    RunReader& least = *heads.top().second;
    heads.pop();

    LEVEE_TRY(visit(least.record()));
    while (LEVEE_TRY(least.advance())) {
      const SortItem next(least.record());
      if (!heads.empty() && heads.top().first < next) {
        heads.emplace(next, &least);
        break;
      }
      LEVEE_TRY(visit(least.record()));
    }
  }
  return {};
}

}  // namespace levee::archive
