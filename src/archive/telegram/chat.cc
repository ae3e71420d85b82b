#include "archive/telegram/chat.h"

#include "archive/records/conversion.h"
#include "archive/telegram/message_text.h"
#include "archive/text/ascii.h"

namespace levee::archive::telegram {
namespace {

// Newer files have each time twice: by the exporting machine's clock, and as a Unix time.
std::string take_time(JsonObject& message, const std::string& name) {
  std::string local = message.take(name);
  std::string unix_time = message.take(name + "_unixtime");
  return unix_time.empty() ? local : unix_time;
}

// A channel's posts and some service messages have no sender, so the chat is their author.
std::string take_sender(JsonObject& message, const Chat& chat) {
  for (const char* name : {"from_id", "actor_id", "from", "actor"}) {
    if (message.has(name)) {
      return printable(message.take(name));
    }
  }
  return chat.id;
}

// If the text has markup or links, its parts stay in the metadata as `text_entities`, which is
// where newer files have them.
std::string take_text(JsonObject& message) {
  const std::string text = plain_text(message, "text");
  if (message.is_list("text")) {
    message.add_json("text_entities", message.text("text"));
  } else {
    message.erase("text_entities");
  }

  message.erase("text");
  return is_blank(text) ? visible_text(message).content_or(text) : text;
}

// A custom emoji's `document_id` is a path that differs between exports, or is empty. So reactions
// without an `emoji` are named after their type: "custom_emoji" or "paid".
std::vector<ChatItem> reactions_of(const JsonObject& message) {
  ReactionList reactions;
  for (const JsonObject& reaction : message.list_items("reactions")) {
    reactions.add(reaction.text(reaction.has("emoji") ? "emoji" : "type"), reaction.text("count"),
                  reaction.list_texts("recent", "from_id"));
  }
  return reactions.items();
}

// Spelled as authors are. A mention by @username has no ID, and is left out.
std::vector<std::string> mentioned_users(const JsonObject& message) {
  std::vector<std::string> users;
  for (const JsonObject& part : message.list_items("text")) {
    if (part.text("type") == "mention_name" && part.has("user_id")) {
      users.push_back(fmt::format("user{}", part.text("user_id")));
    }
  }
  return users;
}

bool is_new_member(const std::string& author, Chat& chat) {
  return chat.is_with_one_person && chat.members.size() < 2 && author.starts_with("user") &&
         chat.members.insert(author).second;
}

}  // namespace

bool Chat::is_described_by(const JsonObject& header) {
  return header.has("type") && header.has("id");
}

// The earliest exports have no IDs for chats.
Chat::Chat(const JsonObject& header, const SourceFile& source)
    : id(printable(header.text(header.has("id") ? "id" : "name"))),
      name(header.text("name")),
      is_with_one_person(header.has("id") && (header.text("type") == "personal_chat" ||
                                              header.text("type") == "bot_chat")) {
  if (id.empty()) {
    id = source.options.channel.empty() ? header.text("type") : source.options.channel;
    source.state().use(ReadFlag::kChannel);
  }
}

bool is_other_user(std::string_view author, std::string_view chat_id) {
  constexpr std::string_view kPrefix = "user";

  const std::string_view id = author.starts_with(kPrefix) ? author.substr(kPrefix.size()) : "";
  return is_digits(id) && id != chat_id;
}

Result<ImportRecord> to_record(JsonObject message, Chat& chat, TimeReader& times) {
  const std::string key(message.text("id"));
  const std::optional<std::int64_t> serial = parse_number<std::int64_t>(key);
  if (!serial) {
    return invalid("id must be a whole number, got {}", quote(key));
  }

  if (message.text("type") == "unsupported" && !message.has("date")) {
    return invalid("Telegram Desktop gave message {} no time or text: update it, and export again",
                   key);
  }

  const Time sent = LEVEE_TRY(times.read_sent("date", take_time(message, "date")));
  const std::optional<Time> edited =
      LEVEE_TRY(times.read_edited("edited", take_time(message, "edited")));

  const bool is_to_other_chat = message.has("reply_to_peer_id");
  const bool is_pin = message.text("action") == "pin_message";
  const std::string parent_key(
      is_to_other_chat ? "" : message.text(is_pin ? "message_id" : "reply_to_message_id"));

  const std::vector<std::string> mentions = mentioned_users(message);
  std::vector<ChatItem> reactions = reactions_of(message);

  const std::string author = take_sender(message, chat);
  const std::string content = take_text(message);
  if (message.text("type") == "message") {
    message.erase("type");
  }
  message.add("channel_name", chat.name);

  ImportRecord record = make_record(chat.id, author, content, std::move(message));
  set_serial_id(record, sent, *serial);
  set_edit_time(record, edited);
  record.key = key;
  record.key_name = "id";
  record.parent_key = parent_key;
  if (chat.is_with_one_person && is_other_user(author, chat.id)) {
    record.owner = author;
  }

  record.pins_parent = is_pin;
  record.chat = std::move(reactions);
  if (is_new_member(author, chat)) {
    record.chat.push_back(member_item(author));
  }
  for (const std::string& user : mentions) {
    add_mention(record, user);
  }
  return record;
}

}  // namespace levee::archive::telegram
