#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "archive/records/import_record.h"
#include "messages/message.h"

namespace levee::archive {

// A validated record between reading and writing. The encodings sort by channel and millisecond,
// then with those that have an ID first, and then in the order that they were written.
struct StagedRecord {
  static StagedRecord decode(std::string_view bytes);
  std::string encode() const;

  ImportRecord record;
  RecordLocation location;
  messages::MessageId id{};  // Its own, or else the first of its millisecond.
  messages::Fingerprint fingerprint{};

  // A series is one file, or all the parts of one export. Identical records are separate messages
  // within a series, but the same message if they are in different series.
  std::uint64_t series = 0;
  std::int64_t position = 0;  // In its series.
};

}  // namespace levee::archive
