#include "engines/rocksdb/messages/message_reader.h"

#include <set>

#include "base/bytes.h"
#include "engines/rocksdb/messages/message_format.h"
#include "engines/rocksdb/no_disk_wait.h"
#include "engines/rocksdb/range_iterator.h"

namespace levee::rocks {

using messages::MessageId;
using messages::Row;

namespace {

// The most deletion markers that one read skips. On a loop the read gives up at the lower limit,
// and runs again on a reader thread.
constexpr std::size_t kMaxMarkersOnLoop = 500;
constexpr std::size_t kMaxMarkers = 50'000;

constexpr std::size_t kMaxScanBytes = 12 << 20;

}  // namespace

void MessageReader::update_status(const rocksdb::Status& status) {
  if (status_.ok()) {
    status_ = status;
  }
}

// On a loop, a read gives up once it has copied too much.
void MessageReader::count_bytes(std::size_t bytes) {
  if (NoDiskWaitScope* const scope = NoDiskWaitScope::current(); scope && !scope->may_copy(bytes)) {
    update_status(scope->give_up());
  }
}

template <class T>
T MessageReader::check_decoded(std::optional<T> decoded, std::string_view key) {
  if (!decoded) {
    update_status(corruption_at(key));
    return {};
  }
  return std::move(*decoded);
}

std::optional<std::string> MessageReader::get(Table table, std::string_view key) {
  if (!status_.ok()) {
    return std::nullopt;
  }

  std::string value;
  const rocksdb::Status status = database_.raw().Get(options_, database_.table(table), key, &value);
  if (status.IsNotFound()) {
    return std::nullopt;
  }

  update_status(status);
  count_bytes(value.size());
  return value;
}

std::optional<messages::Snowflake> MessageReader::snowflake(Table table, std::string_view key) {
  const std::optional<std::string> value = get(table, key);
  return value ? std::optional(check_decoded(decode_snowflake(*value), key)) : std::nullopt;
}

MessageId MessageReader::purged_before(std::string_view channel) {
  return snowflake(Table::kPurges, channel_key(channel)).value_or(messages::kBeforeAll);
}

std::optional<Row> MessageReader::row(std::string_view channel, MessageId id) {
  const std::string key = row_key(channel, id);
  const std::optional<std::string> value = get(Table::kMessages, key);
  return value ? std::optional(check_decoded(decode_row(key, *value), key)) : std::nullopt;
}

messages::RowSlice MessageReader::rows(std::string_view channel, messages::RowQuery query) {
  // Purged rows stay until a compaction.
  query.oldest = std::max(query.oldest, purged_before(channel));
  if (query.oldest > query.newest || !status_.ok()) {
    return {};
  }

  const bool forwards = query.order == messages::Order::kNewestFirst;
  NoDiskWaitScope* const no_disk_wait = NoDiskWaitScope::current();
  const RangeIterator range(database_, Table::kMessages, options_, row_key(channel, query.newest),
                            row_key(channel, query.oldest) + '\0');

  messages::RowSlice slice;
  slice.rows.reserve(query.limit);
  std::size_t bytes = 0;
  std::size_t markers = 0;

  forwards ? range->SeekToFirst() : range->SeekToLast();
  for (; range->Valid() && status_.ok(); forwards ? range->Next() : range->Prev()) {
    Row found = check_decoded(decode_row(range.key(), range.value()), range.key());
    const MessageId id = found.message.id;
    count_bytes(range.value().size());

    if (!found.deleted || query.with_markers) {
      bytes += found.message.size_bytes();
      slice.rows.push_back(std::move(found));
    } else if (++markers == kMaxMarkersOnLoop && no_disk_wait != nullptr) {
      update_status(no_disk_wait->give_up());
    }

    if (slice.rows.size() == query.limit || bytes >= query.max_bytes || markers == kMaxMarkers) {
      slice.stopped_at = id;
      break;
    }
  }

  update_status(range->status());
  return slice;
}

std::vector<messages::ChangeRecord> MessageReader::changes(std::string_view channel,
                                                           messages::Version after,
                                                           std::size_t limit) {
  const RangeIterator range(database_, Table::kChanges, options_, change_key(channel, after) + '\0',
                            prefix_end(channel_key(channel)));

  std::vector<messages::ChangeRecord> records;
  for (range->SeekToFirst(); range->Valid() && records.size() < limit; range->Next()) {
    records.push_back(check_decoded(decode_change(range.key(), range.value()), range.key()));
  }

  update_status(range->status());
  return records;
}

// No list of channels is stored, since every send would have to maintain it. Instead, this seeks
// from each channel's keys to the next channel's.
std::vector<std::string> MessageReader::channels(std::string_view after, std::size_t limit) {
  std::set<std::string> names;
  for (const Table table : {Table::kMessages, Table::kPurges}) {
    const RangeIterator range(database_, table, options_, "", std::string(kEndOfKeys));

    range->Seek(prefix_end(channel_key(after)));
    for (std::size_t found = 0; found < limit && range->Valid(); ++found) {
      const std::string_view name = ByteReader(range.key()).name();
      names.emplace(name);
      range->Seek(prefix_end(channel_key(name)));
    }
    update_status(range->status());
  }

  return {names.begin(), std::next(names.begin(), std::min(limit, names.size()))};
}

std::vector<messages::Note> MessageReader::notes(std::string_view note_namespace,
                                                 std::string_view after, std::size_t limit) {
  const std::string prefix = note_key(note_namespace, "");
  const RangeIterator range(database_, Table::kState, options_,
                            note_key(note_namespace, after) + '\0', prefix_end(prefix));

  std::vector<messages::Note> found;
  for (range->SeekToFirst(); range->Valid() && found.size() < limit; range->Next()) {
    found.push_back({std::string(range.key().substr(prefix.size())), std::string(range.value())});
  }

  update_status(range->status());
  return found;
}

std::string scan_position(Table table, std::string_view key) {
  return ByteWriter().byte(std::to_underlying(table)).raw(key).take();
}

messages::ScanPage MessageReader::scan(const messages::ScanRange& range, std::size_t limit) {
  ByteReader begin(range.begin);
  const auto table = static_cast<Table>(begin.byte());
  const std::string end = std::min(range.end, scan_position(table, kEndOfKeys));
  const RangeIterator keys(database_, table, options_, std::string(begin.rest()), end.substr(1));

  messages::ScanPage page;
  std::size_t records = 0;
  std::size_t bytes = 0;
  std::string purged_from;  // The current channel's keys from here on are of purged rows.

  for (keys->SeekToFirst(); keys->Valid();) {
    if (records++ == limit || bytes >= kMaxScanBytes) {
      page.rest = {scan_position(table, keys.key()), range.end};
      break;
    }

    const std::string_view channel = ByteReader(keys.key()).name();
    if (page.writes.empty() || page.writes.back().channel != channel) {
      page.writes.push_back({.channel = std::string(channel)});
      purged_from = table == Table::kMessages ? row_key(channel, purged_before(channel)) + '\0'
                                              : std::string(kEndOfKeys);
    }

    if (keys.key() >= purged_from) {
      keys->Seek(prefix_end(channel_key(channel)));
    } else {
      add_record(table, keys.key(), keys.value(), page.writes.back());
      bytes += keys.value().size();
      keys->Next();
    }
  }
  std::erase_if(page.writes, std::mem_fn(&messages::ChannelWrites::empty));
  update_status(keys->status());

  if (!page.rest && end < range.end) {
    page.rest = {scan_position(static_cast<Table>(std::to_underlying(table) + 1), ""), range.end};
  }
  return page;
}

void MessageReader::add_record(Table table, std::string_view key, std::string_view value,
                               messages::ChannelWrites& writes) {
  if (table == Table::kMessages) {
    writes.rows.push_back(check_decoded(decode_row(key, value), key));
  } else if (table == Table::kPurges) {
    writes.purge_before = check_decoded(decode_snowflake(value), key);
  } else if (table == Table::kChanges) {
    writes.changes.push_back(check_decoded(decode_change(key, value), key));
  } else {
    writes.nonces.push_back(check_decoded(decode_nonce(key, value), key));
  }
}

}  // namespace levee::rocks
