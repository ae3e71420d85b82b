#include "archive/telegram/message_text.h"

#include <absl/strings/str_join.h>

#include "archive/text/ascii.h"

namespace levee::archive::telegram {
namespace {

// Each kind of block has some of these members, so one walk reads every kind, even future ones.
void add_rich_block(const JsonObject& block, VisibleText& visible) {
  for (const char* name : {"title", "author", "text", "formula", "description"}) {
    visible.add(plain_text(block, name));
  }
  for (const char* name : {"block", "channel"}) {
    if (block.has(name)) {
      add_rich_block(block.object(name), visible);
    }
  }
  for (const char* name : {"blocks", "items", "articles", "buttons"}) {
    for (const JsonObject& inner : block.list_items(name)) {
      add_rich_block(inner, visible);
    }
  }

  for (const JsonObject& row : block.list_items("rows")) {
    std::vector<std::string> cells;
    for (const JsonObject& cell : row.list_items("cells")) {
      cells.push_back(plain_text(cell, "text"));
    }
    visible.add(absl::StrJoin(cells, std::string(kCellSeparator)));
  }

  visible.add(plain_text(block, "caption"));
  visible.add(plain_text(block.object("caption"), "credit"));
}

void add_choices(const JsonObject& list, std::string_view heading, VisibleText& visible) {
  visible.add(plain_text(list, heading));
  for (const JsonObject& answer : list.list_items("answers")) {
    visible.add(plain_text(answer, "text"));
  }
}

std::string text_of_part(const JsonObject& part) {
  return plain_text(part, part.text("type") == "math" ? "source" : "text");
}

}  // namespace

std::string plain_text(const JsonObject& object, std::string_view name) {
  if (object.is_string(name) || !object.has(name)) {
    return std::string(object.text(name));
  }
  if (!object.is_list(name)) {
    return object.text(name).starts_with('{') ? text_of_part(object.object(name))
                                              : std::string(object.text(name));
  }

  std::string text;
  for (const JsonObject& part : object.list_items(name)) {
    text += text_of_part(part);
  }
  return text;
}

VisibleText visible_text(const JsonObject& message) {
  VisibleText visible;
  add_rich_block(message.object("rich_message"), visible);
  add_choices(message.object("poll"), "question", visible);
  add_choices(message.object("todo_list"), "title", visible);

  for (const char* name : {"information_text", "gift_text", "game_title", "game_description",
                           "place_name", "address"}) {
    visible.add(plain_text(message, name));
  }

  // Telegram writes this object as a string of JSON.
  if (const Result<JsonObject> invoice = JsonObject::parse(message.text("invoice_information"))) {
    visible.add_members(*invoice, {"title", "description"});
  }

  const JsonObject contact = message.object("contact_information");
  const std::string name =
      fmt::format("{} {}", contact.text("first_name"), contact.text("last_name"));
  visible.add_labelled(trim(name), contact.text("phone_number"));
  return visible;
}

}  // namespace levee::archive::telegram
