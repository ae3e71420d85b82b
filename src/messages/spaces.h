#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/outbox.h"
#include "messages/side.h"

// The keys and values of side records, as docs/storage-format.md specifies them. IDs in keys sort
// oldest first. A decoder returns nothing for bytes that no encoder wrote.
//
//   Space         Scope    Group            Key                    Value
//   kSummaries    channel  a span of time   message                SummaryRecord
//   kReplies      channel  parent           reply                  empty
//   kReactions    channel  message, emoji   user                   empty
//   kMentions     channel  user             message                empty
//   kChannel      channel                   "metadata", "pins"     JSON; PinRecords
//   kMembers      channel                   user                   empty
//   kMemberships  user                      channel                the read marker, an ID
//   kProgress     channel                   "redo"                 a write that may be half made
//                                           "outbox", "replies"    an ID
//                 "*"                       "uncounted_replies"    empty
//   kOutbox       channel                   the entry's version    OutboxEntry
//   kUnfinished   "*"                       channel                empty
//   kPolicies     "*"      see policy/records.h
//
// A record that is about a channel is written only in that channel's turn, whatever its scope.
namespace levee::messages {

// An ID as a key or a value.
std::string encode_id(Snowflake id);
std::optional<Snowflake> decode_id(std::string_view bytes);

// The stored form of a message's Summary. It may exist before its message, and outlives it.
struct SummaryRecord {
  struct Emoji {
    std::string name;
    std::int64_t named = 0;    // The number of records in its `reaction_list`.
    std::int64_t unnamed = 0;  // Users whom an import counted but didn't name.

    bool operator==(const Emoji&) const = default;
  };

  // An import doesn't pin a message that was unpinned here.
  enum class PinState : std::uint8_t { kNever = 0, kPinned = 1, kUnpinned = 2 };

  // The number of records in its `reply_list`, and the highest of them.
  std::int64_t reply_count = 0;
  MessageId last_reply_id = kBeforeAll;

  // At or below every reply. A purge can take replies and leave their parent only if this is below
  // the parent's ID. A reader then counts the list from the purge's watermark on.
  MessageId oldest_reply_id = kAfterAll;

  std::vector<Emoji> emojis;  // Each has a user.
  PinState pin = PinState::kNever;

  bool operator==(const SummaryRecord&) const = default;
};

SideKey summary_key(std::string_view channel, MessageId id);
std::string encode_summary(const SummaryRecord& summary);
std::optional<SummaryRecord> decode_summary(std::string_view bytes);

SideList reply_list(std::string_view channel, MessageId parent);
SideKey reply_key(std::string_view channel, MessageId parent, MessageId reply);

SideList reaction_list(std::string_view channel, MessageId id, std::string_view emoji);
SideKey reaction_key(std::string_view channel, MessageId id, std::string_view emoji,
                     std::string_view user);

// The messages of other authors that mention the user.
SideList mention_list(std::string_view channel, std::string_view user);
SideKey mention_key(std::string_view channel, std::string_view user, MessageId id);

SideKey metadata_key(std::string_view channel);

struct PinRecord {
  MessageId id{};
  Version pinned_at{};

  bool operator==(const PinRecord&) const = default;
};

// All of a channel's pins are one value, last pinned first. It may name purged messages.
SideKey pins_key(std::string_view channel);
std::string encode_pins(const std::vector<PinRecord>& pins);
std::optional<std::vector<PinRecord>> decode_pins(std::string_view bytes);

// A member has both of these records. Only the membership holds the read marker, so that moving it
// is one write, and a sidebar gets all of them in one read. kBeforeAll means that nothing was read.
SideList member_list(std::string_view channel);
SideKey member_key(std::string_view channel, std::string_view user);
SideList membership_list(std::string_view user);
SideKey membership_key(std::string_view user, std::string_view channel);

// On a shared store, the channel's last write of several records, until all of them are stored.
SideKey redo_key(std::string_view channel);

SideList outbox_list(std::string_view channel);
SideKey outbox_key(std::string_view channel, Version version);
std::string encode_outbox_entry(const OutboxEntry& entry);
std::optional<OutboxEntry> decode_outbox_entry(std::string_view key, std::string_view bytes);

// Every outbox entry below this version is settled, even if its record has come back.
SideKey outbox_start_key(std::string_view channel);

// The channels that may have a redo record or an outbox entry.
SideList unfinished_list();
SideKey unfinished_key(std::string_view channel);

// An engine's upgrade writes this record, which says that the store may have replies that are in no
// `reply_list`. It is the same in every store, and any marker wins over it.
SideRecord uncounted_replies_record();

// While that record exists: the ID up to which the channel's replies are listed, or kAfterAll.
SideKey replies_counted_key(std::string_view channel);

// Whether the key and the value can be decoded. It doesn't look inside a redo record, jobs or a
// policy.
bool is_well_formed(const SideRecord& record);

}  // namespace levee::messages
