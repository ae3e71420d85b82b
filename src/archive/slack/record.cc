#include "archive/slack/record.h"

#include "archive/records/conversion.h"
#include "archive/slack/blocks.h"
#include "archive/slack/chat_items.h"
#include "archive/text/ascii.h"
#include "archive/times/time_reader.h"

namespace levee::archive::slack {

bool is_day_file(const std::filesystem::path& path) {
  absl::CivilDay day;
  return absl::AsciiStrToLower(path.extension().string()) == ".json" &&
         absl::ParseCivilTime(path.stem().string(), &day);
}

bool is_index_file(const std::filesystem::path& path) {
  const std::string name = path.filename();
  return std::ranges::count(kChannelIndexes, name) + std::ranges::count(kUserIndexes, name) > 0;
}

bool is_message(const JsonObject& fields) {
  return fields.has("ts") && (fields.text("type") == "message" || fields.has("text"));
}

// A `ts` is unique in its channel, and its microseconds fit below the ID's millisecond. So the ID
// of any message, and of a thread's first, follows from the `ts` alone.
Result<std::int64_t> id_of(std::string_view field, std::string_view ts) {
  const Time time = LEVEE_TRY(parse_unix_time(field, trim(ts)));
  const messages::Snowflake first = messages::first_id_at(time);
  return number(first) + (first == messages::kAfterAll ? 0 : (time - time_of(first)).count());
}

std::string author_of(const JsonObject& message) {
  const JsonObject comment = message.object("comment");
  for (const std::string_view author : {message.text("user"), message.text("bot_id"),
                                        comment.text("user"), message.text("username")}) {
    if (!author.empty()) {
      return std::string(author);
    }
  }
  return "unknown";
}

Result<ImportRecord> to_record(JsonObject message, std::string_view channel) {
  const std::int64_t id = LEVEE_TRY(id_of("ts", message.text("ts")));

  std::optional<std::int64_t> thread;
  if (message.has("thread_ts")) {
    thread = LEVEE_TRY(id_of("thread_ts", message.text("thread_ts")));
  }

  std::optional<Time> edited;
  if (const JsonObject edit = message.object("edited"); edit.has("ts")) {
    edited = LEVEE_TRY(parse_unix_time("edited.ts", edit.text("ts")));
  }

  const std::string text = message.take("text");
  const std::string content = is_blank(text) ? visible_text(message).content_or(text) : text;
  const std::string author = author_of(message);
  message.erase("user");
  if (message.text("type") == "message") {
    message.erase("type");
  }

  std::vector<ChatItem> reactions = reactions_of(message);
  ImportRecord record = make_record(channel, author, content, std::move(message));
  record.chat = std::move(reactions);
  add_mentions_in_content(record);
  record.message.set_id(id);
  set_edit_time(record, edited);
  if (thread && *thread != id) {
    record.message.set_reply_to(*thread);
  }
  return record;
}

std::optional<JsonObject> imported_metadata(const v1::Message& message) {
  if (!message.metadata().contains("\"ts\"")) {
    return std::nullopt;
  }

  JsonObject metadata = JsonObject::parse(message.metadata()).value_or(JsonObject());
  const Result<std::int64_t> id = id_of("ts", metadata.text("ts"));
  return id && *id == message.id() ? std::optional(std::move(metadata)) : std::nullopt;
}

}  // namespace levee::archive::slack
