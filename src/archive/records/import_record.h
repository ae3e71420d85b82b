#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "archive/records/chat_item.h"
#include "base/bytes.h"
#include "levee/v1/messages.pb.h"

namespace levee::archive {

// Where a record was found.
struct RecordLocation {
  static RecordLocation decode(ByteReader& in) { return {in.varint(), in.varint(), in.varint()}; }
  ByteWriter& encode(ByteWriter& out) const { return out.varint(file).varint(line).varint(record); }

  std::uint64_t file = 0;
  std::uint64_t line = 0;
  std::uint64_t record = 0;  // From 1, in a format where one line can hold many.
};

// One message as a reader found it, before it is validated.
struct ImportRecord {
  v1::ImportedMessage message;

  // Some formats name a reply's parent by a key from which no ID can be derived. These are this
  // record's key within its channel, and its parent's key.
  std::string key;
  std::string parent_key;

  // This record announces that its parent was pinned, and is no reply to it.
  bool pins_parent = false;

  // Its reactions and pin, and any member that it reveals. They get their channel and the message's
  // ID once the store has given that.
  std::vector<ChatItem> chat;

  // The member of the metadata that holds `key`, by which a later import finds this record.
  std::string_view key_name;

  // Set if the channel is a private chat that is named after the other person: the user whose
  // export this is.
  std::string owner;

  // What the user should know about how it was read. It is shown once for each file.
  std::string_view warning;
};

}  // namespace levee::archive
