#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace levee::archive {

// The longest line, row or JSON record. Enough for the largest message with every byte escaped.
inline constexpr std::size_t kMaxRecordBytes = 2 << 20;

inline Failure too_long(std::string_view what) {
  return invalid("the {} is over {} MiB", what, kMaxRecordBytes >> 20);
}

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// The bytes of one file, read once from start to end, with a look ahead.
class Input {
 public:
  // Gives the next stretch, valid until the next call. It is empty at the end.
  using NextBlock = std::function<Result<std::string_view>()>;

  // Appends to `out` what a block becomes. It is given an empty block at the end.
  using Filter = std::function<Result<>(std::string_view block, std::string& out)>;

  enum class LineEnd { kLineFeed, kLineFeedOrReturn };

  explicit Input(NextBlock next_block) : next_block_(std::move(next_block)) {}
  explicit Input(std::string_view text) : buffer_(text), has_ended_(true) {}

  // What comes next, valid until the next call. It is shorter than `size` only at the end, or
  // before damage, which a read reports when it gets there.
  std::string_view peek(std::size_t size);

  // The next stretch, valid until the next call. It is empty at the end.
  Result<std::string_view> read();

  // The next line with its end, or nothing at the end. Of one that is longer than kMaxRecordBytes,
  // it gives just enough to tell. It gives CRLF as LF if a lone return also ends a line.
  Result<std::string_view> read_line(LineEnd end);

  void skip_if_next(std::string_view text);

  // Passes all that is still to be read through `convert`.
  void filter(Filter convert);

  // Why a look ahead came up short, if not because the file ends there.
  const std::optional<Error>& damage() const { return damage_; }

 private:
  NextBlock next_block_;
  std::string buffer_;
  std::size_t position_ = 0;
  bool has_ended_ = false;
  std::optional<Error> damage_;
  std::string line_;
};

}  // namespace levee::archive
