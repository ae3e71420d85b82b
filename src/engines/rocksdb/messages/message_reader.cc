#include "engines/rocksdb/messages/message_reader.h"

#include "base/bytes.h"
#include "base/tenant.h"
#include "engines/rocksdb/messages/message_format.h"
#include "engines/rocksdb/no_disk_wait.h"
#include "engines/rocksdb/range_iterator.h"
#include "engines/rocksdb/side_format.h"
#include "messages/spaces.h"

namespace levee::rocks {

using messages::MessageId;
using messages::Row;

namespace {

// The most markers and unwanted replies that one read skips.
constexpr std::size_t kMaxSkippedRecords = 50'000;
constexpr std::size_t kMaxSkippedBytes = 32 << 20;

constexpr std::size_t kMaxStepsOnLoop = 500;
constexpr std::size_t kMaxScanBytes = 12 << 20;

std::string_view scope_of_key(Table table, std::string_view key) {
  ByteReader parts(key);
  if (table == Table::kState) {
    parts.raw(kSidePrefix.size() + sizeof(messages::Space));
  }
  return parts.name();
}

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

// Counts work that the caller couldn't foresee. On a loop, a read gives up after too much of it.
void MessageReader::count_step() {
  if (++steps_ == kMaxStepsOnLoop && NoDiskWaitScope::current() != nullptr) {
    update_status(NoDiskWaitScope::current()->give_up());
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
  return value ? std::optional(check_decoded(messages::decode_id(*value), key)) : std::nullopt;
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
  const RangeIterator range(database_, Table::kMessages, options_, row_key(channel, query.newest),
                            row_key(channel, query.oldest) + '\0');

  messages::RowSlice slice;
  slice.rows.reserve(query.limit);
  std::size_t bytes = 0;
  std::size_t skipped = 0;
  std::size_t skipped_bytes = 0;

  forwards ? range->SeekToFirst() : range->SeekToLast();
  for (; range->Valid() && status_.ok(); forwards ? range->Next() : range->Prev()) {
    const std::string_view value = range.value();
    count_bytes(value.size());

    std::optional<Row> found = decode_row(range.key(), value);
    if (!found) {
      update_status(corruption_at(range.key()));
      break;
    }

    const MessageId id = found->message.id;
    if ((!found->deleted || query.with_markers) &&
        (!found->message.reply_to || query.with_replies)) {
      bytes += found->message.size_bytes();
      slice.rows.push_back(std::move(*found));
    } else {
      ++skipped;
      skipped_bytes += value.size();
      count_step();
    }

    const bool is_full = slice.rows.size() == query.limit || bytes >= query.max_bytes;
    if (is_full || skipped == kMaxSkippedRecords || skipped_bytes >= kMaxSkippedBytes) {
      slice.stopped_at = id;
      break;
    }
  }

  update_status(range->status());
  slice.may_have_summaries = !slice.rows.empty() && get(Table::kState, summary_flag_key(channel));
  return slice;
}

std::optional<messages::SideRecord> MessageReader::side_record(const messages::SideKey& key) {
  const std::string bytes = side_key(key);
  const std::optional<std::string> value = get(Table::kState, bytes);
  if (!value) {
    return std::nullopt;
  }
  return check_decoded(messages::decode_side_value(key, *value), bytes);
}

messages::SideSlice MessageReader::side_records(const messages::SideQuery& query) {
  if (!query.to.empty() && query.from >= query.to) {
    return {};
  }

  const bool forwards = query.order == messages::Order::kOldestFirst;
  const std::string list = list_key(query.list);
  const RangeIterator range(database_, Table::kState, options_, list + query.from,
                            query.to.empty() ? prefix_end(list) : list + query.to);

  messages::SideSlice slice;
  std::size_t bytes = 0;
  std::size_t skipped = 0;

  forwards ? range->SeekToFirst() : range->SeekToLast();
  for (; range->Valid() && status_.ok(); forwards ? range->Next() : range->Prev()) {
    const std::string_view key = range.key().substr(list.size());
    messages::SideRecord found = check_decoded(
        messages::decode_side_value({query.list, std::string(key)}, range.value()), range.key());
    count_bytes(range.value().size());
    count_step();

    if (found.value || query.with_markers) {
      bytes += found.size_bytes();
      slice.records.push_back(std::move(found));
    } else {
      ++skipped;
    }

    const bool is_full = slice.records.size() == query.limit || bytes >= query.max_bytes;
    if (is_full || skipped == kMaxSkippedRecords) {
      slice.stopped_at = key;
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

std::vector<std::string> MessageReader::channels(const ChannelQuery& query) {
  constexpr std::size_t kMinFurtherNames = 100;

  std::vector<std::string> listed;
  std::string after(query.after);
  for (std::size_t limit = query.limit; listed.size() < query.limit && status_.ok();
       limit = std::max(limit, kMinFurtherNames)) {
    const std::vector<std::string> names = named_channels({query.account, after, limit});
    for (const std::string& name : names) {
      if (listed.size() < query.limit && !is_purged_empty(name)) {
        listed.push_back(name);
      }
    }

    if (names.size() < limit) {
      break;
    }
    after = names.back();
  }
  return listed;
}

bool MessageReader::is_purged_empty(std::string_view channel) {
  if (!snowflake(Table::kPurges, channel_key(channel))) {
    return false;
  }

  count_step();
  return rows(channel, {.with_markers = true}).rows.empty() &&
         !has_live_record(messages::Space::kChannel, channel) &&
         !has_live_record(messages::Space::kMembers, channel);
}

bool MessageReader::has_live_record(messages::Space space, std::string_view channel) {
  messages::SideQuery query{.list = {space, std::string(channel), ""}};

  while (true) {
    const messages::SideSlice slice = side_records(query);
    if (!slice.records.empty() || !slice.stopped_at || !status_.ok()) {
      return !slice.records.empty();
    }
    query.from = messages::key_after(*slice.stopped_at);
  }
}

// No list of channels is stored, since every send would have to maintain it.
std::vector<std::string> MessageReader::named_channels(const ChannelQuery& query) {
  using messages::Space;
  static_assert(lists_channel(Space::kChannel) && lists_channel(Space::kMembers));

  std::set<std::string> names;
  add_channels(Table::kMessages, "", query, names);
  add_channels(Table::kPurges, "", query, names);
  add_channels(Table::kState, space_key(Space::kChannel), query, names);
  add_channels(Table::kState, space_key(Space::kMembers), query, names);

  return {names.begin(), std::next(names.begin(), std::min(query.limit, names.size()))};
}

// Seeks from each channel's keys to the next channel's, and past all of another account's at once.
void MessageReader::add_channels(Table table, const std::string& prefix, const ChannelQuery& query,
                                 std::set<std::string>& names) {
  // The account of the names without a slash is the only one whose channels share no prefix.
  const bool is_scattered = !query.account || query.account == account_of("");
  const std::string begin = is_scattered ? prefix : fmt::format("{}{}/", prefix, *query.account);
  const RangeIterator range(database_, table, options_, begin, begin + std::string(kEndOfKeys));

  const auto seek_past = [&](std::string_view start, char end) {
    range->Seek(std::max(begin, prefix_end(fmt::format("{}{}{}", prefix, start, end))));
  };

  seek_past(query.after, '\0');
  for (std::size_t found = 0; found < query.limit && range->Valid() && status_.ok();) {
    const std::string name(scope_of_key(table, range.key()));
    const std::string_view account = account_of(name);

    if (!query.account || query.account == account) {
      ++found;
      names.insert(name);
      seek_past(name, '\0');
    } else if (is_scattered) {
      count_step();
      seek_past(account, '/');
    } else {
      break;  // No channel can have the account that was asked for.
    }
  }
  update_status(range->status());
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

    const std::string_view channel = scope_of_key(table, keys.key());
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
  if (table == Table::kState) {
    writes.side.push_back(check_decoded(decode_side(key, value), key));
  } else if (table == Table::kMessages) {
    writes.rows.push_back(check_decoded(decode_row(key, value), key));
  } else if (table == Table::kPurges) {
    writes.purge_before = check_decoded(messages::decode_id(value), key);
  } else if (table == Table::kChanges) {
    writes.changes.push_back(check_decoded(decode_change(key, value), key));
  } else {
    writes.nonces.push_back(check_decoded(decode_nonce(key, value), key));
  }
}

}  // namespace levee::rocks
