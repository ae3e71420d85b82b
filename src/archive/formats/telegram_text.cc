#include "archive/formats/telegram_text.h"

#include <absl/strings/str_join.h>

#include "archive/formats/spelling.h"

namespace levee::archive::telegram {
namespace {

// Each kind of block has some of these members, so one walk reads them all, and kinds yet to come.
void add_rich_block(const Fields& block, ShownText& shown) {
  for (const char* name : {"title", "author", "text", "formula", "description"}) {
    shown.add(plain_text(block, name));
  }
  for (const char* name : {"block", "channel"}) {
    if (block.has(name)) {
      add_rich_block(block.object(name), shown);
    }
  }
  for (const char* name : {"blocks", "items", "articles", "buttons"}) {
    for (const Fields& inner : block.text_parts(name)) {
      add_rich_block(inner, shown);
    }
  }

  for (const Fields& row : block.text_parts("rows")) {
    std::vector<std::string> cells;
    for (const Fields& cell : row.text_parts("cells")) {
      cells.push_back(plain_text(cell, "text"));
    }
    shown.add(absl::StrJoin(cells, std::string(kCellSeparator)));
  }

  shown.add(plain_text(block, "caption"));
  shown.add(plain_text(block.object("caption"), "credit"));
}

void add_choices(const Fields& list, std::string_view heading, ShownText& shown) {
  shown.add(plain_text(list, heading));
  for (const Fields& answer : list.text_parts("answers")) {
    shown.add(plain_text(answer, "text"));
  }
}

std::string text_of_part(const Fields& part) {
  return plain_text(part, part.text("type") == "math" ? "source" : "text");
}

}  // namespace

std::string plain_text(const Fields& object, std::string_view name) {
  if (object.is_string(name) || !object.has(name)) {
    return std::string(object.text(name));
  }
  if (!object.is_list(name)) {
    return object.text(name).starts_with('{') ? text_of_part(object.object(name))
                                              : std::string(object.text(name));
  }

  std::string text;
  for (const Fields& part : object.text_parts(name)) {
    text += text_of_part(part);
  }
  return text;
}

ShownText shown_text(const Fields& message) {
  ShownText shown;
  add_rich_block(message.object("rich_message"), shown);
  add_choices(message.object("poll"), "question", shown);
  add_choices(message.object("todo_list"), "title", shown);

  for (const char* name : {"information_text", "gift_text", "game_title", "game_description",
                           "place_name", "address"}) {
    shown.add(plain_text(message, name));
  }

  // Telegram writes this object as a string of JSON.
  if (const Result<Fields> invoice = Fields::parse(message.text("invoice_information"))) {
    shown.add_members(*invoice, {"title", "description"});
  }

  const Fields contact = message.object("contact_information");
  const std::string name =
      fmt::format("{} {}", contact.text("first_name"), contact.text("last_name"));
  shown.add_labelled(trim(name), contact.text("phone_number"));
  return shown;
}

}  // namespace levee::archive::telegram
