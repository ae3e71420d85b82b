#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "archive/records/checked_message.h"
#include "archive/records/import_record.h"

namespace levee::archive {

// What is staged with a message.
struct RecordContext {
  RecordLocation location;

  // A series is one file, or all the parts of one export. Identical records are separate messages
  // within a series, but the same message if they are in different series.
  std::uint64_t series = 0;
  std::int64_t position = 0;  // In its series.

  // As in ImportRecord.
  std::string key;
  std::string parent_key;
  bool pins_parent = false;
  std::vector<ChatItem> chat;
};

// A validated record between reading and writing. The encodings sort by channel and millisecond,
// then with those that have an ID first, and then in the order that they were written.
struct StagedRecord : CheckedMessage, RecordContext {
  static StagedRecord decode(std::string_view bytes);
  std::string encode() const;
};

// Appends the encoding of the StagedRecord that has these two parts.
ByteWriter& encode_staged(ByteWriter& out, const CheckedMessage& checked,
                          const RecordContext& context);

}  // namespace levee::archive
