#include "engines/rocksdb/check/verification.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/text.h"
#include "engines/rocksdb/messages/message_format.h"
#include "engines/rocksdb/side_format.h"
#include "messages/spaces.h"

namespace levee::rocks {
namespace {

bool is_valid_row(std::string_view channel, std::string_view key, std::string_view value) {
  const std::optional<messages::Row> row = decode_row(key, value);
  return row && row_key(channel, row->message.id) == key && encode_row(*row) == value &&
         is_utf8(row->message.author_id) && is_utf8(row->message.content) &&
         is_utf8(row->message.metadata) && std::ranges::all_of(row->message.mentions, is_utf8);
}

bool is_valid_change(std::string_view channel, std::string_view key, std::string_view value) {
  const std::optional<messages::ChangeRecord> change = decode_change(key, value);
  return change && change_key(channel, change->version) == key && encode_change(*change) == value;
}

bool is_valid_side(std::string_view key, std::string_view value) {
  if (const std::optional<std::string_view> channel = decode_summary_flag(key)) {
    return check_name("channel", *channel) && value.empty();
  }

  const std::optional<messages::SideRecord> record = decode_side(key, value);
  return record && side_key(record->key) == key && check_name("scope", record->key.list.scope) &&
         is_well_formed(*record);
}

bool is_valid_state(std::string_view key, std::string_view value) {
  if (key.starts_with(kSidePrefix)) {
    return is_valid_side(key, value);
  }
  return key == kHighWaterKey ? messages::decode_id(value).has_value()
                              : key.starts_with(kNotesPrefix);
}

// Whether an encoder could have written the record.
bool is_valid_record(Table table, std::string_view key, std::string_view value) {
  if (table == Table::kState) {
    return is_valid_state(key, value);
  }

  const std::string_view channel = ByteReader(key).name();
  if (!check_name("channel", channel)) {
    return false;
  }
  if (table == Table::kMessages) {
    return is_valid_row(channel, key, value);
  }
  if (table == Table::kChanges) {
    return is_valid_change(channel, key, value);
  }
  if (table == Table::kPurges) {
    return key == channel_key(channel) && messages::decode_id(value).has_value();
  }
  return decode_nonce(key, value).has_value();
}

// Reports each damaged record, and adds its deletion to `erasures` unless that is null. Returns how
// many records it read.
std::uint64_t find_damaged_records(Database& database, const ProblemCallback& report,
                                   rocksdb::WriteBatch* erasures) {
  std::uint64_t records = 0;

  for (const Table table :
       {Table::kState, Table::kMessages, Table::kPurges, Table::kChanges, Table::kNonces}) {
    const std::string& name = database.table(table)->GetName();
    const std::unique_ptr<rocksdb::Iterator> record(
        database.raw().NewIterator(bulk_read_options(), database.table(table)));

    for (record->SeekToFirst(); record->Valid(); record->Next()) {
      ++records;
      const std::string_view key = record->key().ToStringView();
      if (!is_valid_record(table, key, record->value().ToStringView())) {
        report(fmt::format("table {} has a damaged record under {}", name, printable(key)));
        if (erasures != nullptr) {
          erasures->Delete(database.table(table), key);
        }
      }
    }
    if (!record->status().ok()) {
      report(
          fmt::format("table {} can't be read to its end: {}", name, record->status().ToString()));
    }
  }
  return records;
}

}  // namespace

void verify_checksums(Database& database, const ProblemCallback& report) {
  // The first check names the damaged block. The second also covers the bytes between blocks.
  rocksdb::Status status = database.raw().VerifyChecksum(bulk_read_options());
  if (status.ok()) {
    status = database.raw().VerifyFileChecksums(bulk_read_options());
  }
  if (!status.ok()) {
    report(status.ToString());
  }
}

std::uint64_t verify_message_records(Database& database, const ProblemCallback& report) {
  return find_damaged_records(database, report, nullptr);
}

Result<> erase_damaged_message_records(Database& database, const ProblemCallback& report) {
  rocksdb::WriteBatch erasures;
  find_damaged_records(database, report, &erasures);
  return erasures.Count() == 0 ? Result<>() : database.write(erasures);
}

}  // namespace levee::rocks
