#include "archive/records/visible_text.h"

#include "archive/text/ascii.h"
#include "messages/message.h"

namespace levee::archive {

void VisibleText::add(std::string_view line) {
  if (!is_blank(line)) {
    text_ += text_.empty() || text_.ends_with('\n') ? "" : "\n";
    text_ += line;
  }
}

void VisibleText::add_labelled(std::string_view label, std::string_view value) {
  add(fmt::format("{}{}{}", label, is_blank(label) || is_blank(value) ? "" : ": ", value));
}

void VisibleText::add_members(const JsonObject& object,
                              std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    add(object.is_string(name) ? object.text(name) : "");
  }
}

std::string VisibleText::content_or(std::string_view otherwise) const {
  std::string_view content = std::string_view(text_).substr(0, messages::kMaxContentBytes);
  while (!is_utf8(content)) {
    content.remove_suffix(1);
  }
  return std::string(content.empty() ? otherwise : content);
}

}  // namespace levee::archive
