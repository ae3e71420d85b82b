#pragma once

#include <set>
#include <string>

#include "archive/json/json_object.h"
#include "archive/records/source_file.h"
#include "archive/times/time_reader.h"

// Telegram Desktop writes a chat as a JSON object, which holds its list of messages, and a whole
// account as lists of those.
namespace levee::archive::telegram {

// A chat as the members beside its messages describe it.
struct Chat {
  static bool is_described_by(const JsonObject& header);
  Chat(const JsonObject& header, const SourceFile& source);

  std::string id;
  std::string name;
  bool is_with_one_person = false;  // Its ID is then that person's, in everybody's export.

  // Of a chat with one person: those of the two who have written so far. No export lists members.
  std::set<std::string> members;
};

// Whether the author is a user, and not the one after whom a private chat is named.
bool is_other_user(std::string_view author, std::string_view chat_id);

Result<ImportRecord> to_record(JsonObject message, Chat& chat, TimeReader& times);

}  // namespace levee::archive::telegram
