#pragma once

#include <cstdint>
#include <string_view>

#include "archive/text/buffered_input.h"

namespace levee::archive {

// Guides `stream_json` through a document, and receives the values that it asks for. A path is the
// keys from the root, with a star for the items of a list: "/chats/list/*/name". The root's path is
// empty.
class JsonVisitor {
 public:
  enum class ValueKind { kObject, kList, kScalar };
  enum class Action { kEnter, kCapture, kSkip };

  virtual ~JsonVisitor() = default;

  // Is called for the root, and for each value in an object or a list that was entered. Entering a
  // scalar skips it.
  virtual Action choose_action(std::string_view path, ValueKind kind) = 0;

  // Receives a captured value's JSON, or an error if that is too long, and the line that it starts
  // on. Its quotes and brackets pair up, and nothing else has been checked.
  virtual Result<> on_value(std::string_view path, std::uint64_t line,
                            Result<std::string_view> json) = 0;

  // Is called at the end of an object or a list that was entered.
  virtual Result<> on_leave(std::string_view path) = 0;
};

// Reads JSON of any size in bounded memory. It stops at the end of the input, at a syntax error in
// an object or a list that was entered, or when the visitor fails. Several documents may follow
// each other. Half a surrogate pair is a syntax error unless `repair_escapes` has replaced it.
Result<> stream_json(BufferedInput& input, JsonVisitor& visitor);

}  // namespace levee::archive
