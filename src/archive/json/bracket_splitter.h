#pragma once

#include <cstddef>
#include <string_view>

namespace levee::archive {

// Splits JSON text after each bracket or brace that is not inside a string. The text may come in
// blocks that end anywhere, and needn't be valid.
class BracketSplitter {
 public:
  struct Piece {
    std::string_view text;
    int depth_change = 0;  // 1 if it ends with an opening bracket, and -1 with a closing one.
  };

  // The start of `text` up to and including the first bracket, or all of it if it has none. The
  // next call must be given the text that follows the piece.
  Piece first_piece(std::string_view text) {
    for (std::size_t index = 0; index < text.size(); ++index) {
      const char byte = text[index];
      if (is_escaped_) {
        is_escaped_ = false;
      } else if (byte == '"') {
        is_in_string_ = !is_in_string_;
      } else if (is_in_string_) {
        is_escaped_ = byte == '\\';
      } else if (byte == '{' || byte == '[') {
        return {text.substr(0, index + 1), 1};
      } else if (byte == '}' || byte == ']') {
        return {text.substr(0, index + 1), -1};
      }
    }
    return {text};
  }

 private:
  bool is_in_string_ = false;
  bool is_escaped_ = false;
};

}  // namespace levee::archive
