#include "archive/text/buffered_input.h"

#include <algorithm>
#include <memory>

namespace levee::archive {

std::string_view BufferedInput::peek(std::size_t size) {
  while (buffer_.size() - position_ < size && !has_ended_) {
    buffer_.erase(0, std::exchange(position_, 0));

    const Result<std::string_view> block = next_block_();
    has_ended_ = !block || block->empty();
    if (block) {
      buffer_ += *block;
    } else {
      read_error_ = block.error();
    }
  }
  return std::string_view(buffer_).substr(position_, size);
}

Result<std::string_view> BufferedInput::read() {
  if (peek(1).empty() && read_error_) {
    return Failure(*read_error_);
  }
  return std::string_view(buffer_).substr(std::exchange(position_, buffer_.size()));
}

Result<std::string_view> BufferedInput::read_line(LineEnd end) {
  const auto is_line_end = [](char byte) { return byte == '\n' || byte == '\r'; };

  line_.clear();
  while (true) {
    const std::string_view block = LEVEE_TRY(read());
    if (block.empty()) {
      return line_;
    }

    const std::size_t last = end == LineEnd::kLineFeed
                                 ? block.find('\n')
                                 : std::ranges::find_if(block, is_line_end) - block.begin();
    const std::size_t size = last < block.size() ? last + 1 : block.size();
    line_ += block.substr(0, std::min(size, kMaxRecordBytes + 1 - line_.size()));

    if (last < block.size()) {
      position_ -= block.size() - size;
      if (block[last] == '\r' && peek(1) == "\n") {
        line_.back() = '\n';
        ++position_;
      }
      return line_;
    }
  }
}

void BufferedInput::skip_if_next(std::string_view text) {
  if (peek(text.size()) == text) {
    position_ += text.size();
  }
}

void BufferedInput::filter(Filter convert) {
  const auto source = std::make_shared<BufferedInput>(std::move(*this));

  *this = BufferedInput([source, convert = std::move(convert),
                         out = std::string()]() mutable -> Result<std::string_view> {
    out.clear();
    for (bool is_at_end = false; out.empty() && !is_at_end;) {
      const std::string_view block = LEVEE_TRY(source->read());
      is_at_end = block.empty();
      LEVEE_TRY(convert(block, out));
    }
    return out;
  });
}

}  // namespace levee::archive
