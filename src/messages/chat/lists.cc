#include "messages/chat/lists.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "messages/chat/side_reads.h"
#include "messages/chat/summaries.h"
#include "messages/spaces.h"

namespace levee::messages {
namespace {

// Those of the IDs that are a message's.
Task<Result<std::set<MessageId>>> existing_among(LiveStore& store, std::string_view channel,
                                                 std::vector<MessageId> ids) {
  std::set<MessageId> existing;
  if (ids.empty()) {
    co_return existing;
  }

  const auto rows = LEVEE_CO_TRY(co_await store.find(channel, ids));
  for (const std::optional<Row>& row : rows) {
    if (row && !row->deleted) {
      existing.insert(row->message.id);
    }
  }
  co_return existing;
}

// Each emoji with which some named user has reacted to each of the messages.
Task<Result<std::vector<UserReaction>>> emojis_in_use(LiveStore& store, std::string_view channel,
                                                      std::span<const MessageId> ids) {
  std::set<MessageId> seen;
  std::vector<SideKey> keys;
  for (const MessageId id : ids) {
    if (seen.insert(id).second) {
      keys.push_back(summary_key(channel, id));
    }
  }
  const auto records = LEVEE_CO_TRY(co_await find_records(store, std::move(keys)));

  std::vector<UserReaction> in_use;
  for (const std::optional<SideRecord>& record : records) {
    if (!record || !record->value) {
      continue;
    }

    SummaryRecord summary = *decode_summary(*record->value);
    for (SummaryRecord::Emoji& emoji : summary.emojis) {
      if (emoji.named > 0) {
        in_use.push_back({*decode_id(record->key.key), std::move(emoji.name)});
      }
    }
  }
  co_return in_use;
}

}  // namespace

Task<Result<ChannelInfo>> read_channel_info(LiveStore& store, std::string_view channel) {
  ChannelInfo info;
  info.metadata = LEVEE_CO_TRY(co_await find_value(store, metadata_key(channel))).value_or("");
  info.last_message = LEVEE_CO_TRY(co_await read_last_message(store, channel));
  if (info.last_message) {
    LEVEE_CO_TRY(co_await add_summaries(store, channel, {&*info.last_message}));
  }
  co_return info;
}

Task<Result<Listing<Member>>> list_members(LiveStore& store, std::string_view channel,
                                           ListQuery query) {
  Listing<std::string> users =
      LEVEE_CO_TRY(co_await list_keys(store, member_list(channel), std::move(query)));

  std::vector<SideKey> keys;
  keys.reserve(users.items.size());
  for (const std::string& user : users.items) {
    keys.push_back(membership_key(user, channel));
  }
  const auto memberships = LEVEE_CO_TRY(co_await find_records(store, std::move(keys)));

  Listing<Member> members{.cursor = std::move(users.cursor)};
  for (std::size_t index = 0; index < memberships.size(); ++index) {
    // Without a membership the user is just now joining or leaving.
    if (const std::optional<SideRecord>& record = memberships[index]; record && record->value) {
      members.items.push_back({std::move(users.items[index]), *decode_id(*record->value)});
    }
  }
  co_return members;
}

Task<Result<Listing<std::string>>> list_reactors(LiveStore& store, std::string_view channel,
                                                 MessageId id, std::string_view emoji,
                                                 ListQuery query) {
  if (LEVEE_CO_TRY(co_await existing_among(store, channel, {id})).empty()) {
    co_return no_such_message(channel, id);
  }
  co_return co_await list_keys(store, reaction_list(channel, id, emoji), std::move(query));
}

Task<Result<std::vector<UserReaction>>> find_user_reactions(LiveStore& store,
                                                            std::string_view channel,
                                                            std::string_view user,
                                                            std::span<const MessageId> ids) {
  std::vector<UserReaction> candidates = LEVEE_CO_TRY(co_await emojis_in_use(store, channel, ids));

  std::vector<SideKey> keys;
  keys.reserve(candidates.size());
  for (const UserReaction& candidate : candidates) {
    keys.push_back(reaction_key(channel, candidate.id, candidate.emoji, user));
  }
  const auto records = LEVEE_CO_TRY(co_await find_records(store, std::move(keys)));

  std::vector<UserReaction> reactions;
  std::vector<MessageId> reacted_to;
  for (std::size_t index = 0; index < records.size(); ++index) {
    if (records[index] && records[index]->value) {
      if (reacted_to.empty() || reacted_to.back() != candidates[index].id) {
        reacted_to.push_back(candidates[index].id);
      }
      reactions.push_back(std::move(candidates[index]));
    }
  }

  const std::set<MessageId> existing =
      LEVEE_CO_TRY(co_await existing_among(store, channel, std::move(reacted_to)));
  std::erase_if(reactions, [&](const UserReaction& each) { return !existing.contains(each.id); });
  co_return reactions;
}

// The cursor is the version at which the last pin that it has covered was made.
Task<Result<Listing<Message>>> list_pins(LiveStore& store, std::string_view channel,
                                         ListQuery query) {
  const std::optional<std::int64_t> after = parse_number<std::int64_t>(query.after);
  if (!after && !query.after.empty()) {
    co_return unreadable_cursor(query.after);
  }

  const auto stored = LEVEE_CO_TRY(co_await find_value(store, pins_key(channel)));
  if (!stored) {
    co_return Listing<Message>();
  }
  const MessageId purged_before = LEVEE_CO_TRY(co_await store.purged_before(channel));

  std::vector<PinRecord> pins = *decode_pins(*stored);
  std::erase_if(pins, [&](const PinRecord& pin) {
    return pin.id < purged_before || (after && pin.pinned_at >= Version{*after});
  });

  std::vector<MessageId> ids(std::min(pins.size(), query.limit));
  std::ranges::transform(std::span(pins).first(ids.size()), ids.begin(), &PinRecord::id);
  RowSlice slice = LEVEE_CO_TRY(co_await find_summarised(store, channel, ids, kMaxReplyBytes));

  Listing<Message> listing;
  for (Row& row : slice.rows) {
    listing.items.push_back(std::move(row.message));
  }
  if (slice.stopped_at || ids.size() < pins.size()) {
    const auto last =
        std::ranges::find(pins, slice.stopped_at.value_or(ids.back()), &PinRecord::id);
    listing.cursor = std::to_string(number(last->pinned_at));
  }
  co_return listing;
}

Task<Result<RowSlice>> read_replies(LiveStore& store, std::string_view channel, MessageId parent,
                                    RowQuery query) {
  query.oldest = std::max(query.oldest, LEVEE_CO_TRY(co_await store.purged_before(channel)));
  if (query.oldest > query.newest) {
    co_return RowSlice();
  }

  const SideQuery range{
      .list = reply_list(channel, parent),
      .from = encode_id(query.oldest),
      .to = key_after(encode_id(query.newest)),
      .order = query.order,
      .limit = query.limit,
  };
  const SideSlice listed = LEVEE_CO_TRY(co_await read_well_formed(store, range));

  std::vector<MessageId> ids;
  ids.reserve(listed.records.size());
  for (const SideRecord& record : listed.records) {
    ids.push_back(*decode_id(record.key.key));
  }

  RowSlice slice = LEVEE_CO_TRY(co_await find_summarised(store, channel, ids, query.max_bytes));
  if (!slice.stopped_at && listed.stopped_at) {
    slice.stopped_at = decode_id(*listed.stopped_at);
  }
  co_return slice;
}

}  // namespace levee::messages
