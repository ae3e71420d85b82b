#include "messages/policy/orphans.h"

#include <map>
#include <set>

#include "base/run_bounded.h"
#include "messages/spaces.h"

namespace levee::messages {
namespace {

constexpr std::size_t kChannelsSearchedAtOnce = 8;

// A message can be large, and only its deletion matters here.
constexpr std::size_t kParentsFoundTogether = 32;

// What decides whether a record is an orphan.
struct RecordAnchor {
  MessageId newest{};  // The newest message that needs the record.
  bool ends_with_deletion = false;
};

// Nothing for a record that hangs on no message, or can't be decoded.
std::optional<RecordAnchor> anchor_of(const SideRecord& record) {
  const auto& [list, key] = record.key;
  const std::optional<MessageId> in_key = decode_id(key);
  const std::optional<MessageId> in_group =
      decode_id(std::string_view(list.group).substr(0, sizeof(MessageId)));

  if (list.space == Space::kReactions && in_group) {
    return RecordAnchor{.newest = *in_group, .ends_with_deletion = true};
  }
  if (list.space == Space::kMentions && in_key) {
    return RecordAnchor{.newest = *in_key, .ends_with_deletion = true};
  }
  if (list.space == Space::kReplies && in_group && in_key) {
    return RecordAnchor{.newest = std::max(*in_group, *in_key)};
  }
  if (list.space == Space::kSummaries && in_key) {
    const SummaryRecord summary = record.value.and_then(decode_summary).value_or(SummaryRecord());
    return RecordAnchor{.newest = std::max(*in_key, summary.last_reply_id)};
  }
  return std::nullopt;
}

// Which of one channel's messages are gone.
struct GoneMessages {
  bool include(const RecordAnchor& anchor) const {
    return anchor.newest < purged_before ||
           (anchor.ends_with_deletion && deleted.contains(anchor.newest));
  }

  std::set<MessageId> to_find;
  MessageId purged_before = kBeforeAll;
  std::set<MessageId> deleted;
};

Task<Result<>> find_gone(LiveStore& store, std::string_view channel, GoneMessages& gone) {
  gone.purged_before = LEVEE_CO_TRY(co_await store.purged_before(channel));

  const std::vector ids(gone.to_find.lower_bound(gone.purged_before), gone.to_find.end());
  for (std::span rest = ids; !rest.empty();) {
    const std::span part = rest.first(std::min(rest.size(), kParentsFoundTogether));
    rest = rest.subspan(part.size());

    const auto rows = LEVEE_CO_TRY(co_await store.find(channel, part));
    for (const std::optional<Row>& row : rows) {
      if (row && row->deleted) {
        gone.deleted.insert(row->message.id);
      }
    }
  }
  co_return Result<>();
}

}  // namespace

Task<Result<std::vector<SideRecord>>> take_orphans(LiveStore& store,
                                                   std::vector<SideRecord>& records) {
  std::map<std::string, GoneMessages> channels;
  for (const SideRecord& record : records) {
    if (const std::optional<RecordAnchor> anchor = anchor_of(record)) {
      GoneMessages& gone = channels[record.key.list.scope];
      if (anchor->ends_with_deletion) {
        gone.to_find.insert(anchor->newest);
      }
    }
  }

  std::vector<Task<Result<>>> searches;
  searches.reserve(channels.size());
  for (auto& [channel, gone] : channels) {
    searches.push_back(find_gone(store, channel, gone));
  }
  LEVEE_CO_TRY(co_await run_bounded(std::move(searches), kChannelsSearchedAtOnce));

  std::vector<SideRecord> orphans;
  for (SideRecord& record : std::exchange(records, {})) {
    const std::optional<RecordAnchor> anchor = anchor_of(record);
    const bool is_orphan = anchor && channels.at(record.key.list.scope).include(*anchor);
    (is_orphan ? orphans : records).push_back(std::move(record));
  }
  co_return orphans;
}

}  // namespace levee::messages
