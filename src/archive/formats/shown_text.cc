#include "archive/formats/shown_text.h"

#include "archive/formats/spelling.h"
#include "messages/message.h"

namespace levee::archive {

void ShownText::add(std::string_view line) {
  if (!is_blank(line)) {
    text_ += text_.empty() || text_.ends_with('\n') ? "" : "\n";
    text_ += line;
  }
}

void ShownText::add_labelled(std::string_view label, std::string_view value) {
  add(fmt::format("{}{}{}", label, is_blank(label) || is_blank(value) ? "" : ": ", value));
}

void ShownText::add_members(const Fields& object, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    add(object.is_string(name) ? object.text(name) : "");
  }
}

std::string ShownText::content_or(std::string_view otherwise) const {
  std::string_view content = std::string_view(text_).substr(0, messages::kMaxContentBytes);
  while (!is_utf8(content)) {
    content.remove_suffix(1);
  }
  return std::string(content.empty() ? otherwise : content);
}

}  // namespace levee::archive
