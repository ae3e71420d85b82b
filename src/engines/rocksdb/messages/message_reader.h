#pragma once

#include <optional>
#include <set>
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
  std::optional<messages::SideRecord> side_record(const messages::SideKey& key);
  messages::SideSlice side_records(const messages::SideQuery& query);

  struct ChannelQuery {
    std::optional<std::string_view> account;  // Absent for the channels of every account.
    std::string_view after;
    std::size_t limit = 0;
  };

  // In the order of their bytes.
  std::vector<std::string> channels(const ChannelQuery& query);

  messages::ScanPage scan(const messages::ScanRange& range, std::size_t limit);
  std::vector<messages::Note> notes(std::string_view note_namespace, std::string_view after,
                                    std::size_t limit);

 private:
  std::optional<std::string> get(Table table, std::string_view key);
  std::vector<std::string> named_channels(const ChannelQuery& query);
  bool is_purged_empty(std::string_view channel);
  bool has_live_record(messages::Space space, std::string_view channel);
  void add_channels(Table table, const std::string& prefix, const ChannelQuery& query,
                    std::set<std::string>& names);
  void add_record(Table table, std::string_view key, std::string_view value,
                  messages::ChannelWrites& writes);
  void update_status(const rocksdb::Status& status);
  void count_bytes(std::size_t bytes);
  void count_step();

  // Returns the decoded value. If decoding failed, records the damage and returns an empty value.
  template <class T>
  T check_decoded(std::optional<T> decoded, std::string_view key);

  Database& database_;
  rocksdb::ReadOptions options_;
  rocksdb::Status status_;
  std::size_t steps_ = 0;
};

// A scan runs through the side records and then the message tables, one after another. So a
// position is a table and a key.
std::string scan_position(Table table, std::string_view key);

// Sorts after every key, since UTF-8 never holds this byte.
inline constexpr std::string_view kEndOfKeys = "\xff";

}  // namespace levee::rocks
