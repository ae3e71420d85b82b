#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

struct archive;

namespace levee::archive {

// Streams the files in an archive, or the contents of a single plain or compressed file. It writes
// nothing to disk.
class Unpacker {
 public:
  // The expansion limit applies only once the output exceeds one of these. Lines are limited too,
  // because short lines cost far more time than their bytes suggest.
  static constexpr std::uint64_t kUncheckedBytes = 128 << 20;
  static constexpr std::uint64_t kUncheckedLines = 1'000'000;

  // "-" is standard input. A read fails with kResourceExhausted once the contents are more than
  // `max_expansion` times the bytes that they came from.
  static Result<Unpacker> open(const std::string& path, std::int64_t max_expansion);

  // Goes to the next file, and gives its path in the archive; empty if this isn't an archive.
  // Nothing at the end.
  Result<std::optional<std::string>> next_file();

  // The current file's next block, valid until the next call. It is empty at the end.
  Result<std::string_view> read();

  // Where a checksum covers the current file, reads to its end, and fails if any of it was damaged.
  Result<> verify_file();

  // Whether one checksum covers all the files, as with gzip. Each file of a zip has its own.
  bool is_compressed() const;

  // How many bytes of the opened file have been read, before decompression.
  std::uint64_t position() const;

 private:
  explicit Unpacker(std::int64_t max_expansion);

  Result<> skip_rest_of_file();
  Result<> check_expansion() const;
  Failure last_failure() const;

  std::unique_ptr<::archive, int (*)(::archive*)> reader_;
  std::int64_t max_expansion_;
  std::uint64_t output_bytes_ = 0;
  std::uint64_t output_lines_ = 0;  // Counted only until they exceed kUncheckedLines.
  Result<> file_state_;
  bool is_seekable_ = false;
  bool is_in_file_ = false;
  bool has_ended_ = false;
};

}  // namespace levee::archive
