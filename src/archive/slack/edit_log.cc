#include "archive/slack/edit_log.h"

#include "archive/slack/record.h"

namespace levee::archive::slack {
namespace {

// Exports of different years name this differently.
JsonObject earlier_version(const JsonObject& entry) {
  JsonObject earlier = entry.object("original");
  earlier.add_all(entry.object("previous"));
  earlier.add_all(entry.object("previous_message"));
  return earlier;
}

// Some entries hold the later version as a member, and the others are that version themselves.
JsonObject later_version(const JsonObject& entry) {
  JsonObject later = entry.has("message") ? entry.object("message") : entry;
  if (!entry.has("message")) {
    for (const char* name :
         {"subtype", "hidden", "original", "original_ts", "previous", "editor_id"}) {
      later.erase(name);
    }
  }

  later.erase("ts");
  return later;
}

std::int64_t edit_order(std::string_view ts) {
  return id_of("ts", ts).value_or(std::numeric_limits<std::int64_t>::min());
}

}  // namespace

bool is_log_entry(const JsonObject& record) {
  const std::string_view subtype = record.text("subtype");
  return subtype == "message_changed" || subtype == "message_deleted" ||
         subtype == "message_replied";
}

std::string subject_ts(const JsonObject& entry) {
  const JsonObject earlier = earlier_version(entry);
  const JsonObject later = entry.object("message");
  for (const std::string_view ts : {entry.text("original_ts"), earlier.text("ts"), later.text("ts"),
                                    entry.text("deleted_ts")}) {
    if (!ts.empty()) {
      return std::string(ts);
    }
  }
  return "";
}

std::optional<JsonObject> apply_log_entry(std::optional<JsonObject> message,
                                          const JsonObject& entry) {
  // A deleted message that has replies stays in their thread, without its text.
  if (message && message->text("subtype") == "tombstone") {
    return message;
  }
  if (entry.text("subtype") == "message_deleted") {
    return std::nullopt;
  }

  // An export gives a message as it is now, so most entries have nothing to add.
  JsonObject later = later_version(entry);
  if (message &&
      (later.text("text") == message->text("text") ||
       edit_order(entry.text("ts")) <= edit_order(message->object("edited").text("ts")))) {
    return message;
  }

  JsonObject earlier = message ? std::move(*message) : earlier_version(entry);
  if (later.text("text") != earlier.text("text")) {
    JsonObject edited;
    edited.append("ts", entry.text("ts"));
    later.add_json("edited", edited.to_json());
  }

  earlier.erase("text");
  earlier.erase("blocks");
  later.add("ts", subject_ts(entry));
  later.add_all(earlier);
  return later;
}

}  // namespace levee::archive::slack
