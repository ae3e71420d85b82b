#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engines/rocksdb/database.h"
#include "messages/store.h"

namespace levee::rocks {

// One attempt at reading message history, on whichever thread Database::read chose. After the first
// failure the results mean nothing, so the caller checks `status` once, at the end.
class MessageReader {
 public:
  MessageReader(Database& database, rocksdb::ReadOptions options)
      : database_(database), options_(std::move(options)) {}

  const rocksdb::Status& status() const { return status_; }

  std::optional<messages::Snowflake> snowflake(Table table, std::string_view key);
  messages::MessageId purged_before(std::string_view channel);
  std::optional<messages::Row> row(std::string_view channel, messages::MessageId id);
  messages::RowSlice rows(std::string_view channel, messages::RowQuery query);
  std::vector<messages::ChangeRecord> changes(std::string_view channel, messages::Version after,
                                              std::size_t limit);
  std::vector<std::string> channels(std::string_view after, std::size_t limit);
  messages::ScanPage scan(const messages::ScanRange& range, std::size_t limit);
  std::vector<messages::Note> notes(std::string_view note_namespace, std::string_view after,
                                    std::size_t limit);

 private:
  std::optional<std::string> get(Table table, std::string_view key);
  void add_record(Table table, std::string_view key, std::string_view value,
                  messages::ChannelWrites& writes);
  void update_status(const rocksdb::Status& status);
  void count_bytes(std::size_t bytes);

  // Returns the decoded value. If decoding failed, records the damage and returns an empty value.
  template <class T>
  T check_decoded(std::optional<T> decoded, std::string_view key);

  Database& database_;
  rocksdb::ReadOptions options_;
  rocksdb::Status status_;
};

// A scan runs through the message tables one after another, so a position is a table and a key.
std::string scan_position(Table table, std::string_view key);

// Sorts after every key, since UTF-8 never holds this byte.
inline constexpr std::string_view kEndOfKeys = "\xff";

}  // namespace levee::rocks
