#include "messages/chat/summary_planner.h"

#include <algorithm>

#include "base/run_bounded.h"
#include "base/text.h"
#include "messages/chat/side_reads.h"

namespace levee::messages {
namespace {

using PinState = SummaryRecord::PinState;

constexpr std::size_t kThreadsReadAtOnce = 16;

SummaryPlanner::Followers told_unless(bool is_import) {
  return is_import ? SummaryPlanner::Followers::kNotTold : SummaryPlanner::Followers::kTold;
}

}  // namespace

void SummaryPlanner::expect_reply(MessageId parent, std::optional<MessageId> id) {
  draft_.request(summary_key(channel_, parent));
  if (id) {
    draft_.request(reply_key(channel_, parent, *id));
  }
}

void SummaryPlanner::expect_deletion(const Message& message) {
  if (message.reply_to) {
    expect_reply(*message.reply_to, message.id);
  }
  deletions_.insert(message.id);
  if (!std::exchange(needs_pins_, true)) {
    draft_.request(pins_key(channel_));
  }
}

void SummaryPlanner::expect(const React& reaction) {
  draft_.request(summary_key(channel_, reaction.id));
  draft_.request(reaction_key(channel_, reaction.id, reaction.emoji, reaction.user));
}

void SummaryPlanner::expect(const AddUnnamedReactions& reactions) {
  draft_.request(summary_key(channel_, reactions.id));
}

void SummaryPlanner::expect(const Pin& pin) {
  draft_.request(summary_key(channel_, pin.id));
  if (!std::exchange(needs_pins_, true)) {
    draft_.request(pins_key(channel_));
  }
}

// A deletion changes the message's own summary only if it is pinned, which the pins tell.
Task<Result<>> SummaryPlanner::load(LiveStore& store) {
  LEVEE_CO_TRY(co_await draft_.load(store));

  const std::string* stored_pins = needs_pins_ ? draft_.find(pins_key(channel_)) : nullptr;
  if (stored_pins == nullptr) {
    co_return Result<>();
  }

  pins_ = *decode_pins(*stored_pins);
  for (const PinRecord& pin : pins_) {
    if (deletions_.contains(pin.id)) {
      draft_.request(summary_key(channel_, pin.id));
    }
  }
  co_return co_await draft_.load(store);
}

SummaryPlanner::OpenSummary& SummaryPlanner::open(MessageId id, Followers followers) {
  const auto [entry, is_new] = summaries_.try_emplace(id);
  OpenSummary& summary = entry->second;

  if (const std::string* bytes = is_new ? draft_.find(summary_key(channel_, id)) : nullptr) {
    summary.stored = *decode_summary(*bytes);
    summary.current = summary.stored;
  }
  summary.is_told = summary.is_told || followers == Followers::kTold;
  return summary;
}

// A mention's version is its message's ID. So the marker of any deletion wins over it, unread.
void SummaryPlanner::add_message(const Message& message, Followers followers) {
  if (message.reply_to) {
    add_reply(*message.reply_to, message.id, followers);
  }
  for (const std::string& user : message.mentions) {
    if (user != message.author_id) {
      draft_.put(mention_key(channel_, user, message.id), "", message.id);
    }
  }
}

void SummaryPlanner::remove_message(const Message& message) {
  if (message.reply_to) {
    remove_reply(*message.reply_to, message.id);
  }
  for (const std::string& user : message.mentions) {
    if (user != message.author_id) {
      draft_.remove(mention_key(channel_, user, message.id));
    }
  }
  unpin(message.id, Followers::kNotTold);
}

void SummaryPlanner::add_reply(MessageId parent, MessageId id, Followers followers) {
  SideKey key = reply_key(channel_, parent, id);
  if (draft_.find(key) != nullptr) {
    return;
  }
  draft_.put(std::move(key), "");

  OpenSummary& summary = open(parent, followers);
  summary.added.insert(id);
  ++summary.current.reply_count;
  summary.current.last_reply_id = std::max(summary.current.last_reply_id, id);
  summary.current.oldest_reply_id = std::min(summary.current.oldest_reply_id, id);
}

void SummaryPlanner::remove_reply(MessageId parent, MessageId id) {
  SideKey key = reply_key(channel_, parent, id);
  if (draft_.find(key) == nullptr) {
    return;
  }
  draft_.remove(std::move(key));

  OpenSummary& summary = open(parent, Followers::kTold);
  summary.added.erase(id);
  summary.removed.insert(id);
  if (--summary.current.reply_count <= 0) {
    summary.current.reply_count = 0;
    summary.current.last_reply_id = kBeforeAll;
    summary.current.oldest_reply_id = kAfterAll;
  }
}

Result<SummaryRecord::Emoji*> SummaryPlanner::find_or_add_emoji(MessageId id, std::string_view name,
                                                                Followers followers) {
  std::vector<SummaryRecord::Emoji>& emojis = open(id, followers).current.emojis;
  const auto found = std::ranges::find(emojis, name, &SummaryRecord::Emoji::name);
  if (found != emojis.end()) {
    return &*found;
  }

  if (emojis.size() >= kMaxEmojis) {
    return fail(Code::kFailedPrecondition,
                "message {} has {} different emojis, which is the most that it takes", number(id),
                kMaxEmojis);
  }
  emojis.push_back({.name = std::string(name)});
  return &emojis.back();
}

Result<> SummaryPlanner::apply(const React& reaction) {
  SideKey key = reaction_key(channel_, reaction.id, reaction.emoji, reaction.user);
  const bool is_on = draft_.find(key) != nullptr;
  if (is_on == reaction.is_on || (reaction.is_import && draft_.has_ever_had(key))) {
    return {};
  }

  const Followers followers = told_unless(reaction.is_import);
  if (reaction.is_on) {
    ++LEVEE_TRY(find_or_add_emoji(reaction.id, reaction.emoji, followers))->named;
    draft_.put(std::move(key), "");
    return {};
  }

  std::vector<SummaryRecord::Emoji>& emojis = open(reaction.id, followers).current.emojis;
  const auto emoji = std::ranges::find(emojis, reaction.emoji, &SummaryRecord::Emoji::name);
  if (emoji != emojis.end() && emoji->named > 0) {
    --emoji->named;
    if (emoji->named == 0 && emoji->unnamed == 0) {
      emojis.erase(emoji);
    }
  }
  draft_.remove(std::move(key));
  return {};
}

Result<> SummaryPlanner::apply(const AddUnnamedReactions& reactions) {
  if (reactions.count > 0) {
    SummaryRecord::Emoji* emoji =
        LEVEE_TRY(find_or_add_emoji(reactions.id, reactions.emoji, Followers::kNotTold));
    emoji->unnamed = std::max(emoji->unnamed, reactions.count);
  }
  return {};
}

Result<> SummaryPlanner::apply(const Pin& pin, MessageId purged_before) {
  const Followers followers = told_unless(pin.is_import);
  if (!pin.is_on) {
    unpin(pin.id, followers);
    return {};
  }

  PinState& state = open(pin.id, followers).current.pin;
  if (state == PinState::kPinned || (pin.is_import && state == PinState::kUnpinned)) {
    return {};
  }

  std::erase_if(pins_, [&](const PinRecord& each) { return each.id < purged_before; });
  if (pins_.size() >= kMaxPins) {
    return fail(Code::kFailedPrecondition,
                "channel {} has {} pins, which is the most that it takes", quote(channel_),
                kMaxPins);
  }

  state = PinState::kPinned;
  pins_.insert(pins_.begin(), {pin.id, versions_.next()});
  have_pins_changed_ = true;
  return {};
}

void SummaryPlanner::unpin(MessageId id, Followers followers) {
  if (const auto pin = std::ranges::find(pins_, id, &PinRecord::id); pin != pins_.end()) {
    pins_.erase(pin);
    have_pins_changed_ = true;
    open(id, followers).current.pin = PinState::kUnpinned;
  }
}

// The stored list still has the replies that this turn removes, and lacks those that it adds.
Task<Result<>> SummaryPlanner::find_last_reply(LiveStore& store, MessageId parent,
                                               OpenSummary& summary) {
  const SideQuery query{
      .list = reply_list(channel_, parent),
      .to = key_after(encode_id(summary.stored.last_reply_id)),
      .order = Order::kNewestFirst,
      .limit = summary.removed.size() + 1,
  };
  const SideSlice slice = LEVEE_CO_TRY(co_await read_records(store, query));

  MessageId last = summary.added.empty() ? kBeforeAll : *summary.added.rbegin();
  for (const SideRecord& record : slice.records) {
    if (const MessageId id = *decode_id(record.key.key); !summary.removed.contains(id)) {
      last = std::max(last, id);
    }
  }
  summary.current.last_reply_id = last;
  co_return Result<>();
}

Task<Result<>> SummaryPlanner::finish(LiveStore& store, std::vector<ChangeRecord>& changes) {
  std::vector<Task<Result<>>> searches;
  for (auto& [id, summary] : summaries_) {
    if (summary.removed.contains(summary.current.last_reply_id)) {
      searches.push_back(find_last_reply(store, id, summary));
    }
  }
  if (!searches.empty()) {
    LEVEE_CO_TRY(co_await run_bounded(std::move(searches), kThreadsReadAtOnce));
  }

  for (const auto& [id, summary] : summaries_) {
    if (summary.current == summary.stored) {
      continue;
    }

    if (summary.current == SummaryRecord()) {
      draft_.remove(summary_key(channel_, id));
    } else {
      draft_.put(summary_key(channel_, id), encode_summary(summary.current));
    }
    if (summary.is_told) {
      changes.push_back({versions_.next(), ChangeRecord::Kind::kUpdated, id});
    }
  }

  if (have_pins_changed_) {
    draft_.put(pins_key(channel_), encode_pins(pins_));
  }
  co_return Result<>();
}

Task<Result<>> plan_imported_lists(LiveStore& store, VersionSource& versions,
                                   ChannelWrites& writes) {
  SideDraft draft(versions);
  SummaryPlanner summaries(writes.channel, draft, versions);

  for (const Row& row : writes.rows) {
    if (row.message.reply_to) {
      summaries.expect_reply(*row.message.reply_to, row.message.id);
    }
  }
  LEVEE_CO_TRY(co_await summaries.load(store));

  for (const Row& row : writes.rows) {
    versions.raise_floor(row.message.version);
    summaries.add_message(row.message, SummaryPlanner::Followers::kNotTold);
  }
  LEVEE_CO_TRY(co_await summaries.finish(store, writes.changes));

  writes.side = std::move(draft).take_written();
  co_return Result<>();
}

}  // namespace levee::messages
