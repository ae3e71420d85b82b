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

// The bytes of one file, read once from start to end, with look-ahead.
class BufferedInput {
 public:
  // Gives the next block, valid until the next call. It is empty at the end.
  using NextBlock = std::function<Result<std::string_view>()>;

  // Appends to `out` what a block becomes. It is given an empty block at the end.
  using Filter = std::function<Result<>(std::string_view block, std::string& out)>;

  enum class LineEnd { kLineFeed, kLineFeedOrReturn };

  explicit BufferedInput(NextBlock next_block) : next_block_(std::move(next_block)) {}
  explicit BufferedInput(std::string_view text) : buffer_(text), has_ended_(true) {}

  // The next `size` bytes, without consuming them, valid until the next call. There are fewer only
  // at the end of the file, or before an error, which `read` reports when it gets there.
  std::string_view peek(std::size_t size);

  // The next block, valid until the next call. It is empty at the end.
  Result<std::string_view> read();

  // The next line with its line ending, or an empty text at the end. A line longer than
  // kMaxRecordBytes is truncated to one byte more than that, so that the caller can tell. With
  // kLineFeedOrReturn, CRLF is given as LF.
  Result<std::string_view> read_line(LineEnd end);

  void skip_if_next(std::string_view text);

  // Passes all that is still to be read through `convert`.
  void filter(Filter convert);

  // Why `peek` gave fewer bytes than were asked for, unless the file simply ends there.
  const std::optional<Error>& read_error() const { return read_error_; }

 private:
  NextBlock next_block_;
  std::string buffer_;
  std::size_t position_ = 0;
  bool has_ended_ = false;
  std::optional<Error> read_error_;
  std::string line_;
};

}  // namespace levee::archive
