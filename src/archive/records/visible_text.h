#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "archive/json/json_object.h"

namespace levee::archive {

// Collects the text that people saw in a message whose own text is empty, such as a bot's card, a
// forward or a poll.
class VisibleText {
 public:
  // Each of these adds a line, unless it would be blank.
  void add(std::string_view line);
  void add_labelled(std::string_view label, std::string_view value);

  // A line for each of these members that is a string.
  void add_members(const JsonObject& object, std::initializer_list<std::string_view> names);

  bool empty() const { return text_.empty(); }
  const std::string& text() const { return text_; }

  // The text, as far as a message's content can hold it; or `otherwise`, if there is none.
  std::string content_or(std::string_view otherwise) const;

 private:
  std::string text_;
};

// Between the cells of a table's row.
inline constexpr std::string_view kCellSeparator = " | ";

}  // namespace levee::archive
