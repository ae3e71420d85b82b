#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include <rocksdb/table_properties.h>

#include "base/time.h"
#include "messages/snowflake.h"

// A record is *dead* once it has been replaced, deleted or purged, or has expired. Each table file
// is given *marks* as it is written, from which a scrub tells where dead records may be.
namespace levee::rocks {

// The keys of the scrub's own notes start with this. They hold nothing of users.
inline constexpr std::string_view kScrubNotesPrefix = "messages.notes.scrub";

struct FileMarks {
  // It has a tombstone, or one key twice.
  bool has_dead_records = false;

  // It has a record that may replace one in an older file.
  bool may_replace = false;

  // The lowest ID among its rows that are as they were sent, and the highest among its edits and
  // markers. A row that lands late is dead, though it is in a newer file than its marker.
  messages::MessageId oldest_send = messages::kAfterAll;
  messages::MessageId newest_change = messages::kBeforeAll;

  // When the first of its records expires.
  Time first_expiry = Time::max();
};

struct WrittenRecord {
  std::string_view key;
  std::string_view value;
  bool is_merge = false;
};

// Updates a file's marks for one of its records. It is not shown tombstones.
using MarkRecord = std::function<void(const WrittenRecord&, FileMarks&)>;

// Stores the marks among the properties of each file of a table.
std::shared_ptr<rocksdb::TablePropertiesCollectorFactory> mark_files(MarkRecord mark);

// Nothing for a file that an older Levee wrote.
std::optional<FileMarks> marks_of(const rocksdb::TableProperties& properties);

}  // namespace levee::rocks
