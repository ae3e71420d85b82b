#include "archive/slack/blocks.h"

#include <absl/strings/str_join.h>

namespace levee::archive::slack {
namespace {

// How to write an element of rich text that has no text of its own: one of its members, between a
// prefix and a suffix.
struct ElementMarkup {
  std::string_view type;
  std::string_view before;
  std::string_view member;
  std::string_view after;
};

constexpr std::array<ElementMarkup, 8> kElementMarkups = {{
    {"link", "", "url", ""},
    {"date", "", "fallback", ""},
    {"color", "", "value", ""},
    {"emoji", ":", "name", ":"},
    {"user", "<@", "user_id", ">"},
    {"channel", "<#", "channel_id", ">"},
    {"usergroup", "<!subteam^", "usergroup_id", ">"},
    {"broadcast", "<!", "range", ">"},
}};

std::string inline_text(const JsonObject& element) {
  const auto markup =
      std::ranges::find(kElementMarkups, element.text("type"), &ElementMarkup::type);
  if (element.has("text") || markup == kElementMarkups.end()) {
    return std::string(element.text("text"));
  }
  return fmt::format("{}{}{}", markup->before, element.text(markup->member), markup->after);
}

bool is_paragraph(const JsonObject& block) {
  const std::string_view type = block.text("type");
  return type == "rich_text_section" || type == "rich_text_quote" ||
         type == "rich_text_preformatted";
}

void add_block(const JsonObject& block, VisibleText& visible);

// The member is a string, a block, or a list of blocks.
void add_member(const JsonObject& block, std::string_view name, VisibleText& visible) {
  if (block.is_string(name)) {
    visible.add(block.text(name));
  } else if (block.is_list(name)) {
    for (const JsonObject& inner : block.list_items(name)) {
      add_block(inner, visible);
    }
  } else if (block.has(name)) {
    add_block(block.object(name), visible);
  }
}

// A row is a list of cells, which list_items() wraps as the member "text".
void add_table_rows(const JsonObject& table, VisibleText& visible) {
  for (const JsonObject& row : table.list_items("rows")) {
    std::vector<std::string> cells;
    for (const JsonObject& cell : row.list_items("text")) {
      VisibleText words;
      add_block(cell, words);
      cells.push_back(words.text());
    }
    visible.add(absl::StrJoin(cells, std::string(kCellSeparator)));
  }
}

// Each kind of block has some of these members, so one walk reads every kind, even future ones.
void add_block(const JsonObject& block, VisibleText& visible) {
  if (is_paragraph(block)) {
    std::string line;
    for (const JsonObject& element : block.list_items("elements")) {
      line += inline_text(element);
    }
    return visible.add(line);
  }

  for (const char* name :
       {"title", "subtitle", "label", "caption", "text", "body", "description", "details", "output",
        "fields", "elements", "child_blocks", "tasks", "accessory", "actions"}) {
    add_member(block, name, visible);
  }
  add_table_rows(block, visible);
}

void add_attachment(const JsonObject& attachment, VisibleText& visible) {
  VisibleText body;
  body.add_members(attachment, {"title", "text"});
  for (const JsonObject& field : attachment.list_items("fields")) {
    body.add_labelled(field.text("title"), field.text("value"));
  }

  // A message that was shared has its words twice: as text, and as blocks.
  if (!attachment.has("text")) {
    add_member(attachment, "blocks", body);
    for (const JsonObject& shared : attachment.list_items("message_blocks")) {
      add_member(shared.object("message"), "blocks", body);
    }
  }

  // The fallback is for clients that can show nothing else.
  if (body.empty() && !attachment.has("pretext")) {
    body.add(attachment.text("fallback"));
  }

  visible.add_members(attachment, {"pretext", "author_name"});
  visible.add(body.text());
  add_member(attachment, "actions", visible);
  visible.add(attachment.text("footer"));
}

void add_file(const JsonObject& file, VisibleText& visible) {
  visible.add_members(file, {"subject", "plain_text"});
  visible.add(file.object("initial_comment").text("comment"));
}

}  // namespace

VisibleText visible_text(const JsonObject& message) {
  VisibleText visible;
  for (const JsonObject& block : message.list_items("blocks")) {
    add_block(block, visible);
    if (block.text("type") == "image" && !block.has("title")) {
      visible.add(block.text("alt_text"));
    }
  }
  for (const JsonObject& attachment : message.list_items("attachments")) {
    add_attachment(attachment, visible);
  }

  visible.add(message.object("comment").text("comment"));
  for (const JsonObject& file : message.list_items("files")) {
    add_file(file, visible);
  }
  return visible;
}

}  // namespace levee::archive::slack
