#pragma once

#include <string>

#include "archive/formats/fields.h"
#include "archive/formats/reader.h"
#include "archive/formats/times.h"

// Telegram Desktop writes a chat as a JSON object, which holds its list of messages, and a whole
// account as lists of those.
namespace levee::archive::telegram {

// A chat as the members beside its messages describe it.
struct Chat {
  static bool is_described_by(const Fields& header);
  Chat(const Fields& header, const Source& source);

  std::string id;
  std::string name;
  bool is_with_one_person = false;  // Its ID is then that person's, in everybody's export.
};

// Whether the author is a user, and not the one after whom a private chat is named.
bool is_other_user(std::string_view author, std::string_view chat_id);

Result<Record> to_record(Fields message, const Chat& chat, TimeReader& times);

}  // namespace levee::archive::telegram
