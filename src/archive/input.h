#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

struct archive;

namespace levee::archive {

// The bytes of a file or of standard input, decompressed if they are gzip or zstd.
class Input {
 public:
  // "-" is standard input.
  static Result<Input> open(const std::string& path);

  // The next stretch, valid until the next call. It is empty at the end.
  Result<std::string_view> read();

  // Both count the file's own bytes, compressed or not. A pipe has no size.
  std::uint64_t position() const;
  std::optional<std::uint64_t> size() const { return size_; }

 private:
  Input();

  std::unique_ptr<::archive, int (*)(::archive*)> reader_;
  std::optional<std::uint64_t> size_;
  bool is_empty_ = false;
};

}  // namespace levee::archive
