#include "engines/rocksdb/check/recount.h"

#include <algorithm>
#include <map>

#include "base/bytes.h"
#include "base/text.h"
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

namespace {

constexpr std::size_t kMaxUnwrittenRepairs = 1000;

std::optional<SideRecord> decode_live(std::string_view key, std::string_view value) {
  std::optional<SideRecord> record = decode_side(key, value);
  return record && record->value && is_well_formed(*record) ? std::move(record) : std::nullopt;
}

// First recounts the lists that each summary names. Then looks for lists that no summary names.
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

    write_repairs();
    return outcome_;
  }

 private:
  template <class Visit>
  void for_each_live(const std::string& prefix, const Visit& visit) {
    const RangeIterator range(database_, Table::kState, read_options(), prefix, prefix_end(prefix));
    for (range->SeekToFirst(); range->Valid() && outcome_; range->Next()) {
      if (const std::optional<SideRecord> record = decode_live(range.key(), range.value())) {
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
    const std::string& channel = summary.key.list.scope;

    // A write that a shared store left half made is finished when the node starts.
    if (find_live(messages::redo_key(channel))) {
      return;
    }

    if (mode_ == Mode::kRepair) {
      unwritten_[summary_flag_key(channel)] = "";
    }
    report_and_repair(
        fmt::format("the counts of message {} of channel {} differ from its replies or reactions",
                    number(*messages::decode_id(summary.key.key)), quote(channel)),
        side_key(summary.key), encode_side_value(summary));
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

  std::optional<SideRecord> find_live(const SideKey& key) {
    const std::string bytes = side_key(key);
    const std::optional<std::string> value = get(bytes);
    return value ? decode_live(bytes, *value) : std::nullopt;
  }

  std::optional<std::string> get(const std::string& key) {
    if (const auto repaired = unwritten_.find(key); repaired != unwritten_.end()) {
      return repaired->second;
    }

    std::string value;
    const rocksdb::Status status =
        database_.raw().Get(read_options(), database_.table(Table::kState), key, &value);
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
    report("the replies and reactions can't be counted to their end: " + counted.error().message);
  }
}

Result<> repair_summaries(Database& database, const ProblemCallback& report) {
  return Recount(database, report, Recount::Mode::kRepair).run();
}

}  // namespace levee::rocks
