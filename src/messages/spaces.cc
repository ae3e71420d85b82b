#include "messages/spaces.h"

#include "base/bytes.h"

namespace levee::messages {
namespace {

constexpr std::string_view kWholeStore = "*";

constexpr std::string_view kMetadataName = "metadata";
constexpr std::string_view kPinsName = "pins";
constexpr std::string_view kRedoName = "redo";
constexpr std::string_view kOutboxStartName = "outbox";
constexpr std::string_view kRepliesCountedName = "replies";
constexpr std::string_view kUncountedRepliesName = "uncounted_replies";

// The summaries of 2^28 milliseconds, about three days, share a group. That bounds a partition.
constexpr int kSummaryGroupShift = kTimeShift + 28;

SideList list_in(Space space, std::string_view scope, std::string group = {}) {
  return {space, std::string(scope), std::move(group)};
}

SideKey key_in(SideList list, std::string_view key) {
  return {std::move(list), std::string(key)};
}

template <class Value>
std::optional<Value> if_read_whole(const ByteReader& in, Value value) {
  return in.ok() && in.at_end() ? std::optional(std::move(value)) : std::nullopt;
}

bool is_well_formed_progress(std::string_view key, std::string_view value) {
  if (key == kOutboxStartName || key == kRepliesCountedName) {
    return decode_id(value).has_value();
  }
  return key == kRedoName || key == kUncountedRepliesName;
}

}  // namespace

std::string encode_id(Snowflake id) {
  return ByteWriter().ascending(number(id)).take();
}

std::optional<Snowflake> decode_id(std::string_view bytes) {
  ByteReader in(bytes);
  const Snowflake id{in.ascending()};
  return if_read_whole(in, id);
}

SideKey summary_key(std::string_view channel, MessageId id) {
  std::string group = ByteWriter().signed_varint(number(id) >> kSummaryGroupShift).take();
  return {list_in(Space::kSummaries, channel, std::move(group)), encode_id(id)};
}

std::string encode_summary(const SummaryRecord& summary) {
  ByteWriter out;
  out.byte(std::to_underlying(summary.pin)).varint(summary.reply_count);
  if (summary.reply_count > 0) {
    out.ascending(number(summary.last_reply_id)).ascending(number(summary.oldest_reply_id));
  }

  out.varint(summary.emojis.size());
  for (const SummaryRecord::Emoji& emoji : summary.emojis) {
    out.sized(emoji.name).varint(emoji.named).varint(emoji.unnamed);
  }
  return out.take();
}

std::optional<SummaryRecord> decode_summary(std::string_view bytes) {
  ByteReader in(bytes);
  SummaryRecord summary;

  summary.pin = static_cast<SummaryRecord::PinState>(in.byte());
  summary.reply_count = static_cast<std::int64_t>(in.varint());
  if (summary.reply_count > 0) {
    summary.last_reply_id = MessageId{in.ascending()};
    summary.oldest_reply_id = MessageId{in.ascending()};
  }

  for (std::uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
    SummaryRecord::Emoji& emoji = summary.emojis.emplace_back();
    emoji.name = in.sized();
    emoji.named = static_cast<std::int64_t>(in.varint());
    emoji.unnamed = static_cast<std::int64_t>(in.varint());
  }

  if (summary.pin > SummaryRecord::PinState::kUnpinned || summary.reply_count < 0) {
    in.reject();
  }
  return if_read_whole(in, std::move(summary));
}

SideList reply_list(std::string_view channel, MessageId parent) {
  return list_in(Space::kReplies, channel, encode_id(parent));
}

SideKey reply_key(std::string_view channel, MessageId parent, MessageId reply) {
  return {reply_list(channel, parent), encode_id(reply)};
}

SideList reaction_list(std::string_view channel, MessageId id, std::string_view emoji) {
  return list_in(Space::kReactions, channel, encode_id(id).append(emoji));
}

SideKey reaction_key(std::string_view channel, MessageId id, std::string_view emoji,
                     std::string_view user) {
  return key_in(reaction_list(channel, id, emoji), user);
}

SideList mention_list(std::string_view channel, std::string_view user) {
  return list_in(Space::kMentions, channel, std::string(user));
}

SideKey mention_key(std::string_view channel, std::string_view user, MessageId id) {
  return {mention_list(channel, user), encode_id(id)};
}

SideKey metadata_key(std::string_view channel) {
  return key_in(list_in(Space::kChannel, channel), kMetadataName);
}

SideKey pins_key(std::string_view channel) {
  return key_in(list_in(Space::kChannel, channel), kPinsName);
}

std::string encode_pins(const std::vector<PinRecord>& pins) {
  ByteWriter out;
  for (const PinRecord& pin : pins) {
    out.ascending(number(pin.id)).ascending(number(pin.pinned_at));
  }
  return out.take();
}

std::optional<std::vector<PinRecord>> decode_pins(std::string_view bytes) {
  ByteReader in(bytes);
  std::vector<PinRecord> pins;
  while (in.ok() && !in.at_end()) {
    pins.push_back({MessageId{in.ascending()}, Version{in.ascending()}});
  }
  return if_read_whole(in, std::move(pins));
}

SideList member_list(std::string_view channel) {
  return list_in(Space::kMembers, channel);
}

SideKey member_key(std::string_view channel, std::string_view user) {
  return key_in(member_list(channel), user);
}

SideList membership_list(std::string_view user) {
  return list_in(Space::kMemberships, user);
}

SideKey membership_key(std::string_view user, std::string_view channel) {
  return key_in(membership_list(user), channel);
}

SideKey redo_key(std::string_view channel) {
  return key_in(list_in(Space::kProgress, channel), kRedoName);
}

SideList outbox_list(std::string_view channel) {
  return list_in(Space::kOutbox, channel);
}

SideKey outbox_key(std::string_view channel, Version version) {
  return {outbox_list(channel), encode_id(version)};
}

std::string encode_outbox_entry(const OutboxEntry& entry) {
  ByteWriter out;
  out.byte(entry.is_deletion ? 1 : 0).varint(entry.ids.size());
  for (const MessageId id : entry.ids) {
    out.ascending(number(id));
  }
  return out.raw(entry.jobs).take();
}

std::optional<OutboxEntry> decode_outbox_entry(std::string_view key, std::string_view bytes) {
  const std::optional<Version> version = decode_id(key);
  if (!version) {
    return std::nullopt;
  }

  ByteReader in(bytes);
  OutboxEntry entry{.version = *version, .is_deletion = in.byte() != 0};
  for (std::uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
    entry.ids.push_back(MessageId{in.ascending()});
  }
  entry.jobs = in.rest();

  if (entry.ids.empty() || entry.jobs.empty()) {
    in.reject();
  }
  return if_read_whole(in, std::move(entry));
}

SideKey outbox_start_key(std::string_view channel) {
  return key_in(list_in(Space::kProgress, channel), kOutboxStartName);
}

SideList unfinished_list() {
  return list_in(Space::kUnfinished, kWholeStore);
}

SideKey unfinished_key(std::string_view channel) {
  return key_in(unfinished_list(), channel);
}

SideRecord uncounted_replies_record() {
  return {key_in(list_in(Space::kProgress, kWholeStore), kUncountedRepliesName), Version{0}, ""};
}

SideKey replies_counted_key(std::string_view channel) {
  return key_in(list_in(Space::kProgress, channel), kRepliesCountedName);
}

bool is_well_formed(const SideRecord& record) {
  const auto& [list, key] = record.key;
  if (list.scope.empty() || key.empty()) {
    return false;
  }
  if (!record.value) {
    return true;
  }

  const std::string& value = *record.value;
  switch (list.space) {
    case Space::kSummaries:
      return decode_id(key) && decode_summary(value);
    case Space::kReplies:
      return decode_id(list.group) && decode_id(key) && value.empty();
    case Space::kReactions:
      return list.group.size() > sizeof(MessageId) && value.empty();
    case Space::kMentions:
      return decode_id(key) && value.empty();
    case Space::kChannel:
      return key == kMetadataName || (key == kPinsName && decode_pins(value));
    case Space::kMembers:
    case Space::kUnfinished:
      return value.empty();
    case Space::kMemberships:
      return decode_id(value).has_value();
    case Space::kProgress:
      return is_well_formed_progress(key, value);
    case Space::kOutbox:
      return decode_outbox_entry(key, value).has_value();
    case Space::kPolicies:
      return true;
  }
  return false;
}

}  // namespace levee::messages
