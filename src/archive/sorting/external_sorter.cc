#include "archive/sorting/external_sorter.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <filesystem>
#include <queue>

#include <boost/endian/conversion.hpp>
#include <unistd.h>

namespace levee::archive {
namespace {

constexpr std::size_t kWriteBytes = 256 << 10;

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
struct RunReader {
  // Returns false at the end of the run.
  Result<bool> advance() {
    std::uint32_t size = 0;
    if (!run->read(reinterpret_cast<char*>(&size), sizeof(size)) && !run->bad()) {
      return false;
    }

    record.resize(size);
    if (!run->read(record.data(), size)) {
      return temporary_file_failure();
    }
    return true;
  }

  std::fstream* run;
  std::string record;
};

}  // namespace

ExternalSorter::SortItem::SortItem(std::string_view all) : bytes(all) {
  std::array<std::uint64_t, 2> words{};
  all.copy(reinterpret_cast<char*>(words.data()), sizeof(words));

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
  records.emplace_back(std::string_view(copy, arena.end()));
  return {};
}

Result<std::fstream> ExternalSorter::write_run(Chunk& chunk) {
  std::fstream run = LEVEE_TRY(open_run());

  std::ranges::sort(chunk.records);
  std::string block;
  for (const SortItem& record : chunk.records) {
    const auto size = static_cast<std::uint32_t>(record.bytes.size());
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

  std::ranges::sort(filling_.records);
  for (const SortItem& record : filling_.records) {
    LEVEE_TRY(visit(record.bytes));
  }
  return {};
}

Result<> ExternalSorter::merge(const std::function<Result<>(std::string_view record)>& visit) {
  using Head = std::pair<SortItem, RunReader*>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;

  const auto advance = [&heads](RunReader& reader) -> Result<> {
    if (LEVEE_TRY(reader.advance())) {
      heads.emplace(SortItem(reader.record), &reader);
    }
    return {};
  };

  std::deque<RunReader> readers;
  for (std::fstream& run : runs_) {
    LEVEE_TRY(advance(readers.emplace_back(RunReader{&run})));
  }

  while (!heads.empty()) {
    RunReader& least = *heads.top().second;
    heads.pop();
    LEVEE_TRY(visit(least.record));
    LEVEE_TRY(advance(least));
  }
  return {};
}

}  // namespace levee::archive
