#include "cli/output/message_line.h"

#include "base/text.h"
#include "messages/snowflake.h"

namespace levee::cli {
namespace {

// What follows a message's text, such as " (edited) (2 replies)".
std::string remarks_on(const v1::Message& message) {
  std::string remarks = message.has_edited_timestamp() ? " (edited)" : "";
  if (message.pinned()) {
    remarks += " (pinned)";
  }
  if (const std::int64_t count = message.reply_count(); count > 0) {
    remarks += fmt::format(" ({} {})", count, count == 1 ? "reply" : "replies");
  }

  std::vector<std::string> reactions;
  for (const v1::Reaction& reaction : message.reactions()) {
    reactions.push_back(fmt::format("{} {}", reaction.emoji(), reaction.count()));
  }
  if (!reactions.empty()) {
    remarks += fmt::format(" (reactions: {})", fmt::join(reactions, ", "));
  }

  if (!message.mentions().empty()) {
    remarks += fmt::format(" (mentions: {})", fmt::join(message.mentions(), ", "));
  }
  return remarks;
}

}  // namespace

void print_message_line(const v1::Message& message, bool names_channel) {
  const std::string channel = names_channel ? " " + message.channel_id() : "";
  fmt::print("{} {}{} <{}> {}{}\n", format_time(time_of(messages::MessageId{message.id()})),
             message.id(), printable(channel), printable(message.author_id()),
             printable(message.content()), printable(remarks_on(message)));
}

}  // namespace levee::cli
