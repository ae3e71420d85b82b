#include "engines/rocksdb/check/recount.h"

#include <algorithm>
#include <map>

#include "base/bytes.h"
#include "base/text.h"
#include "engines/rocksdb/messages/message_format.h"
#include "engines/rocksdb/messages/message_reader.h"
#include "engines/rocksdb/range_iterator.h"
#include "engines/rocksdb/side_format.h"
#include "messages/spaces.h"

namespace levee::rocks {

using messages::MessageId;
using messages::SideKey;
using messages::SideList;
using messages::SideRecord;
using messages::Space;
using messages::SummaryRecord;
using PinState = SummaryRecord::PinState;

namespace {

constexpr std::size_t kMaxUnwrittenRepairs = 1000;

std::optional<SideRecord> decode_well_formed(std::string_view key, std::string_view value) {
  std::optional<SideRecord> record = decode_side(key, value);
  return record && is_well_formed(*record) ? std::move(record) : std::nullopt;
}

// First recounts the lists that each summary names. Then looks for lists that no summary names,
// and for records that have lost the one that is written with them.
class Recount {
 public:
  enum class Mode { kVerify, kRepair };

  Recount(Database& database, const ProblemCallback& report, Mode mode)
      : database_(database), report_(report), mode_(mode) {}

  Result<> run() {
    for_each_live(space_key(Space::kSummaries), [&](const SideRecord& each) { recount(each); });

    for (const Space space : {Space::kReplies, Space::kReactions}) {
      SideList last;
      for_each_live(space_key(space), [&](const SideRecord& record) {
        if (record.key.list != last) {
          last = record.key.list;
          find_summary_of(record);
        }
      });
    }

    for_each_live(space_key(Space::kChannel), [&](const SideRecord& each) { find_pinned(each); });
    for (const Space space : {Space::kMembers, Space::kMemberships}) {
      for_each_live(space_key(space), [&](const SideRecord& each) { find_other_half(each); });
    }
    for_each_live(space_key(Space::kOutbox), [&](const SideRecord& each) { find_hint(each); });

    write_repairs();
    return outcome_;
  }

 private:
  template <class Visit>
  void for_each_live(const std::string& prefix, const Visit& visit) {
    const RangeIterator range(database_, Table::kState, read_options(), prefix, prefix_end(prefix));
    for (range->SeekToFirst(); range->Valid() && outcome_; range->Next()) {
      const std::optional<SideRecord> record = decode_well_formed(range.key(), range.value());
      if (record && record->value) {
        visit(*record);
      }
    }
    note_failure(range->status());
  }

  void recount(const SideRecord& record) {
    const std::string& channel = record.key.list.scope;
    const MessageId id = *messages::decode_id(record.key.key);
    const SummaryRecord stored = *messages::decode_summary(*record.value);

    if (std::exchange(flagged_channel_, channel) != channel && !get(summary_flag_key(channel))) {
      report_and_repair(
          fmt::format("channel {} has summaries, and lacks the flag that says so", quote(channel)),
          summary_flag_key(channel), "");
    }

    SummaryRecord counted = stored;
    count_replies(messages::reply_list(channel, id), counted);
    for (SummaryRecord::Emoji& emoji : counted.emojis) {
      emoji.named = count_users(messages::reaction_list(channel, id, emoji.name));
    }
    std::erase_if(counted.emojis,
                  [](const auto& emoji) { return emoji.named == 0 && emoji.unnamed == 0; });

    if (encode_summary(counted) != encode_summary(stored)) {
      replace({record.key, record.version, encode_summary(counted)});
    }
    if (counted.pin == PinState::kPinned && is_missing_from_pins(channel, id)) {
      counted.pin = PinState::kUnpinned;
      replace_pin({record.key, record.version, encode_summary(counted)});
    }
  }

  bool is_missing_from_pins(const std::string& channel, MessageId id) {
    const std::optional<SideRecord> record = find_live(messages::pins_key(channel));
    if (!record) {
      return true;
    }

    const std::vector<messages::PinRecord> pins = *messages::decode_pins(*record->value);
    return std::ranges::count(pins, id, &messages::PinRecord::id) == 0;
  }

  bool is_purged_or_deleted(const std::string& channel, MessageId id) {
    MessageReader reader(database_, read_options());
    const MessageId purged_before = reader.purged_before(channel);
    note_failure(reader.status());
    if (id < purged_before) {
      return true;
    }

    const std::string key = row_key(channel, id);
    const std::optional<std::string> value = get_stored(Table::kMessages, key);
    const std::optional<messages::Row> row = value ? decode_row(key, *value) : std::nullopt;
    return row && row->deleted;
  }

  void find_pinned(const SideRecord& pins) {
    const std::string& channel = pins.key.list.scope;
    if (pins.key != messages::pins_key(channel)) {
      return;
    }

    const std::vector<messages::PinRecord> listed = *messages::decode_pins(*pins.value);
    for (const messages::PinRecord& pin : listed) {
      const SideKey key = messages::summary_key(channel, pin.id);
      const std::optional<SideRecord> record = find_live(key);
      SummaryRecord summary = record ? *messages::decode_summary(*record->value) : SummaryRecord();

      if (std::exchange(summary.pin, PinState::kPinned) != PinState::kPinned) {
        replace_pin({key, record ? record->version : pins.version, encode_summary(summary)});
      }
    }
  }

  // A member has a record in the channel's list and one in the user's. The newer of them decides.
  void find_other_half(const SideRecord& half) {
    const bool is_membership = half.key.list.space == Space::kMemberships;
    const std::string& channel = is_membership ? half.key.key : half.key.list.scope;
    const std::string& user = is_membership ? half.key.list.scope : half.key.key;

    const SideKey other_key = is_membership ? messages::member_key(channel, user)
                                            : messages::membership_key(user, channel);
    const std::optional<SideRecord> other = find(other_key);
    if (other && other->value) {
      return;
    }

    const std::string value = is_membership ? "" : messages::encode_id(messages::kBeforeAll);
    const bool has_left = other && other->version >= half.version;
    correct(channel,
            fmt::format("the members of channel {} differ from the channels of user {}",
                        quote(channel), quote(user)),
            has_left ? SideRecord{half.key, other->version}
                     : SideRecord{other_key, half.version, value});
  }

  // The relay looks only at the outboxes of unfinished channels.
  void find_hint(const SideRecord& entry) {
    const std::string& channel = entry.key.list.scope;
    const std::optional<SideRecord> start = find_live(messages::outbox_start_key(channel));
    const bool is_settled = start && entry.key.key < *start->value;

    if (!is_settled && !find_live(messages::unfinished_key(channel))) {
      correct(channel,
              fmt::format("channel {} has jobs in its outbox, and lacks the record that says so",
                          quote(channel)),
              {messages::unfinished_key(channel), entry.version, ""});
    }
  }

  // `first` is the first live record of a list of replies or reactions.
  void find_summary_of(const SideRecord& first) {
    const SideList& list = first.key.list;
    ByteReader group(list.group);
    const SideKey key = messages::summary_key(list.scope, MessageId{group.ascending()});
    const std::string_view emoji = group.rest();

    const std::optional<SideRecord> record = find_live(key);
    SummaryRecord summary = record ? *messages::decode_summary(*record->value) : SummaryRecord();

    // If a summary exists, its replies have been recounted already.
    if (list.space == Space::kReplies && !record) {
      count_replies(list, summary);
    } else if (list.space == Space::kReactions &&
               std::ranges::count(summary.emojis, emoji, &SummaryRecord::Emoji::name) == 0) {
      summary.emojis.push_back({std::string(emoji), count_users(list)});
    } else {
      return;
    }
    replace({key, record ? record->version : first.version, encode_summary(summary)});
  }

  void count_replies(const SideList& list, SummaryRecord& summary) {
    summary.reply_count = 0;
    for_each_live(list_key(list), [&](const SideRecord& reply) {
      ++summary.reply_count;
      summary.last_reply_id = *messages::decode_id(reply.key.key);
      summary.oldest_reply_id = std::min(summary.oldest_reply_id, summary.last_reply_id);
    });
  }

  std::int64_t count_users(const SideList& list) {
    std::int64_t users = 0;
    for_each_live(list_key(list), [&](const SideRecord& /*reaction*/) { ++users; });
    return users;
  }

  void replace(const SideRecord& summary) {
    correct_summary(summary,
                    "the counts of message {} of channel {} differ from its replies or reactions");
  }

  void replace_pin(const SideRecord& summary) {
    correct_summary(summary,
                    "message {} and the pins of channel {} differ on whether it is pinned");
  }

  // `problem` takes the message's ID and its channel.
  void correct_summary(const SideRecord& right,
                       fmt::format_string<std::int64_t, std::string> problem) {
    const std::string& channel = right.key.list.scope;
    const MessageId id = *messages::decode_id(right.key.key);
    if (!is_purged_or_deleted(channel, id)) {
      correct(channel, fmt::format(problem, number(id), quote(channel)), right);
    }
  }

  void correct(const std::string& channel, std::string problem, const SideRecord& right) {
    // A write that a shared store left half made is finished when the node starts.
    if (find_live(messages::redo_key(channel))) {
      return;
    }

    if (mode_ == Mode::kRepair && right.key.list.space == Space::kSummaries) {
      unwritten_[summary_flag_key(channel)] = "";
    }
    report_and_repair(std::move(problem), side_key(right.key), encode_side_value(right));
  }

  // After a failed read, what looks like a problem may be none.
  void report_and_repair(std::string problem, const std::string& key, std::string value) {
    if (!outcome_) {
      return;
    }

    report_(std::move(problem));
    if (mode_ == Mode::kRepair) {
      unwritten_[key] = std::move(value);
    }
    if (unwritten_.size() >= kMaxUnwrittenRepairs) {
      write_repairs();
    }
  }

  void write_repairs() {
    rocksdb::WriteBatch batch;
    for (const auto& [key, value] : std::exchange(unwritten_, {})) {
      batch.Put(database_.table(Table::kState), key, value);
    }
    if (outcome_ && batch.Count() > 0) {
      outcome_ = database_.write(batch);
    }
  }

  std::optional<SideRecord> find(const SideKey& key) {
    const std::string bytes = side_key(key);
    const std::optional<std::string> value = get(bytes);
    return value ? decode_well_formed(bytes, *value) : std::nullopt;
  }

  std::optional<SideRecord> find_live(const SideKey& key) {
    std::optional<SideRecord> record = find(key);
    return record && record->value ? std::move(record) : std::nullopt;
  }

  std::optional<std::string> get(const std::string& key) {
    if (const auto repaired = unwritten_.find(key); repaired != unwritten_.end()) {
      return repaired->second;
    }
    return get_stored(Table::kState, key);
  }

  std::optional<std::string> get_stored(Table table, const std::string& key) {
    std::string value;
    const rocksdb::Status status =
        database_.raw().Get(read_options(), database_.table(table), key, &value);
    note_failure(status);
    return status.ok() ? std::optional(std::move(value)) : std::nullopt;
  }

  void note_failure(const rocksdb::Status& status) {
    if (outcome_ && !status.ok() && !status.IsNotFound()) {
      outcome_ = database_.read_failure(status);
    }
  }

  Database& database_;
  const ProblemCallback& report_;
  const Mode mode_;

  Result<> outcome_;
  std::string flagged_channel_;
  std::map<std::string, std::string> unwritten_;
};

}  // namespace

void verify_summaries(Database& database, const ProblemCallback& report) {
  if (const Result<> counted = Recount(database, report, Recount::Mode::kVerify).run(); !counted) {
    report("the side records can't be compared to their end: " + counted.error().message);
  }
}

Result<> repair_summaries(Database& database, const ProblemCallback& report) {
  return Recount(database, report, Recount::Mode::kRepair).run();
}

}  // namespace levee::rocks
