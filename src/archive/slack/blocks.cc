#include "archive/slack/blocks.h"

#include <absl/strings/str_join.h>

namespace levee::archive::slack {
namespace {

// An element of rich text that has no words of its own, and the member that stands for them.
struct Spelling {
  std::string_view type;
  std::string_view before;
  std::string_view member;
  std::string_view after;
};

constexpr std::array<Spelling, 8> kSpellings = {{
    {"link", "", "url", ""},
    {"date", "", "fallback", ""},
    {"color", "", "value", ""},
    {"emoji", ":", "name", ":"},
    {"user", "<@", "user_id", ">"},
    {"channel", "<#", "channel_id", ">"},
    {"usergroup", "<!subteam^", "usergroup_id", ">"},
    {"broadcast", "<!", "range", ">"},
}};

std::string inline_text(const Fields& element) {
  const auto spelling = std::ranges::find(kSpellings, element.text("type"), &Spelling::type);
  if (element.has("text") || spelling == kSpellings.end()) {
    return std::string(element.text("text"));
  }
  return fmt::format("{}{}{}", spelling->before, element.text(spelling->member), spelling->after);
}

bool is_paragraph(const Fields& block) {
  const std::string_view type = block.text("type");
  return type == "rich_text_section" || type == "rich_text_quote" ||
         type == "rich_text_preformatted";
}

void add_block(const Fields& block, ShownText& shown);

// The member is a string, a block, or a list of blocks.
void add_member(const Fields& block, std::string_view name, ShownText& shown) {
  if (block.is_string(name)) {
    shown.add(block.text(name));
  } else if (block.is_list(name)) {
    for (const Fields& inner : block.text_parts(name)) {
      add_block(inner, shown);
    }
  } else if (block.has(name)) {
    add_block(block.object(name), shown);
  }
}

// A row is a list of cells, which text_parts() gives as the member "text".
void add_table_rows(const Fields& table, ShownText& shown) {
  for (const Fields& row : table.text_parts("rows")) {
    std::vector<std::string> cells;
    for (const Fields& cell : row.text_parts("text")) {
      ShownText words;
      add_block(cell, words);
      cells.push_back(words.text());
    }
    shown.add(absl::StrJoin(cells, std::string(kCellSeparator)));
  }
}

// Each kind of block has some of these members, so one walk reads them all, and kinds yet to come.
void add_block(const Fields& block, ShownText& shown) {
  if (is_paragraph(block)) {
    std::string line;
    for (const Fields& element : block.text_parts("elements")) {
      line += inline_text(element);
    }
    return shown.add(line);
  }

  for (const char* name :
       {"title", "subtitle", "label", "caption", "text", "body", "description", "details", "output",
        "fields", "elements", "child_blocks", "tasks", "accessory", "actions"}) {
    add_member(block, name, shown);
  }
  add_table_rows(block, shown);
}

void add_attachment(const Fields& attachment, ShownText& shown) {
  ShownText body;
  body.add_members(attachment, {"title", "text"});
  for (const Fields& field : attachment.text_parts("fields")) {
    body.add_labelled(field.text("title"), field.text("value"));
  }

  // A message that was shared has its words twice: as text, and as blocks.
  if (!attachment.has("text")) {
    add_member(attachment, "blocks", body);
    for (const Fields& shared : attachment.text_parts("message_blocks")) {
      add_member(shared.object("message"), "blocks", body);
    }
  }

  // The fallback is for clients that can show nothing else.
  if (body.empty() && !attachment.has("pretext")) {
    body.add(attachment.text("fallback"));
  }

  shown.add_members(attachment, {"pretext", "author_name"});
  shown.add(body.text());
  add_member(attachment, "actions", shown);
  shown.add(attachment.text("footer"));
}

void add_file(const Fields& file, ShownText& shown) {
  shown.add_members(file, {"subject", "plain_text"});
  shown.add(file.object("initial_comment").text("comment"));
}

}  // namespace

ShownText shown_text(const Fields& message) {
  ShownText shown;
  for (const Fields& block : message.text_parts("blocks")) {
    add_block(block, shown);
    if (block.text("type") == "image" && !block.has("title")) {
      shown.add(block.text("alt_text"));
    }
  }
  for (const Fields& attachment : message.text_parts("attachments")) {
    add_attachment(attachment, shown);
  }

  shown.add(message.object("comment").text("comment"));
  for (const Fields& file : message.text_parts("files")) {
    add_file(file, shown);
  }
  return shown;
}

}  // namespace levee::archive::slack
