#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "base/time.h"

namespace levee::wire {

// Builds a long text from many small pieces. Unlike std::string, it appends without a call.
class TextBuffer {
 public:
  explicit TextBuffer(std::size_t expected_bytes) { grow(expected_bytes); }

  // Adds `bytes` to the text, which the caller must fill before any other call.
  char* extend(std::size_t bytes) {
    if (bytes > room_.size() - size_) {
      grow(bytes);
    }
    size_ += bytes;
    return room_.data() + size_ - bytes;
  }

  [[gnu::always_inline]] TextBuffer& append(std::string_view text) {
    std::ranges::copy(text, extend(text.size()));
    return *this;
  }

  void push_back(char byte) { *extend(1) = byte; }
  char& at(std::size_t index) { return room_.at(index); }
  std::size_t size() const { return size_; }

  std::string take() && {
    room_.resize(size_);
    return std::move(room_);
  }

 private:
  [[gnu::noinline]] void grow(std::size_t bytes) {
    const std::size_t room = std::max(size_ + bytes, 2 * room_.size());
    room_.resize_and_overwrite(room, [room](char* /*text*/, std::size_t /*room*/) { return room; });
  }

  std::string room_;  // The text, and then what is still free.
  std::size_t size_ = 0;
};

// As those of json_writer.h.
void append_json_string(TextBuffer& out, std::string_view text);
void append_json_time(TextBuffer& out, Time time);

}  // namespace levee::wire
