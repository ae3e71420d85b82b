#pragma once

#include <cstdint>
#include <string_view>

#include "archive/text/buffered_input.h"

namespace levee::archive {

// Steers the way through a JSON document. A path is the keys from the root, with a star for the
// items of a list: "/chats/list/*/name". The root's is empty.
class JsonVisitor {
 public:
  enum class ValueKind { kObject, kList, kScalar };
  enum class Action { kEnter, kCapture, kSkip };

  virtual ~JsonVisitor() = default;

  // What to do with the root, or with a value of something that was entered. To enter a scalar is
  // to skip it.
  virtual Action choose_action(std::string_view path, ValueKind kind) = 0;

  // A value's JSON, or why it can't be had, and the line that it starts on. Its quotes and
  // brackets pair up, and nothing else has been checked.
  virtual Result<> on_value(std::string_view path, std::uint64_t line,
                            Result<std::string_view> json) = 0;

  // The end of something that was entered.
  virtual Result<> on_leave(std::string_view path) = 0;
};

// Reads JSON of any size in bounded memory, until its end, a fault in what was entered, or a
// failure of the visitor. Several documents may follow each other.
Result<> stream_json(BufferedInput& input, JsonVisitor& visitor);

}  // namespace levee::archive
