#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "messages/chat/writes.h"
#include "messages/policy/filtered_store.h"
#include "messages/sequence.h"

namespace levee::messages {

// A send, an edit and a delete may have `jobs`: bytes that this service doesn't read. If the write
// changes a message, they go into the channel's outbox together with it. See messages/outbox.h.
struct Send {
  Message message;  // Without ID and version.
  std::optional<std::string> nonce;
  std::string jobs;
};

struct Edit {
  MessageId id{};
  std::optional<std::string> content;
  std::optional<std::string> metadata;  // Empty clears it.
  std::optional<Version> if_version;
  std::string jobs;
  std::optional<std::string> if_author;
};

struct Delete {
  std::vector<MessageId> ids;
  std::string jobs;
  std::optional<std::string> if_author;  // If another wrote any of them, none is deleted.
};

// It writes nothing to a channel that has never had a message.
struct Purge {
  MessageId before{};
};

// Puts earlier changes into the feed again, under new versions.
struct Republish {
  std::vector<ChangeRecord> changes;  // Without versions.
};

// A write that has a turn to itself, and brings its own planner. See Channel::write_alone.
struct SoleWrite {
  std::function<Task<Result<ChannelWrites>>(VersionSource& versions)> plan;
};

using Write = std::variant<Send, Edit, Delete, Purge, Republish, React, AddUnnamedReactions, Pin,
                           SetMetadata, SetMember, MarkRead, CountReplies, SettleJobs, SoleWrite>;

// A send or an edit gives the message as it then is, and a delete gives a blank one. A purge gives
// one with only an ID, before which everything was purged. The writes of chat/writes.h give a
// blank one, unless they say otherwise.
using WriteResult = Result<Message>;

struct WritePlan {
  std::vector<WriteResult> results;  // They hold once `writes` have been applied.
  ChannelWrites writes;
  std::vector<OutboxEntry> outbox;  // The entries that `writes` add.
};

// Whether a message has records beside its row.
inline bool is_in_lists(const Message& message) {
  return message.reply_to || !message.mentions.empty();
}

// Whether the write's outcome can depend on a half-made one, which must then be completed first.
bool needs_recovery(const Write& write);

// Works out a channel's writes as if they ran one after another, for one write to the store. It
// only reads. Nothing else may write to the channel until the plan has been applied.
Task<Result<WritePlan>> plan_writes(FilteredStore& store, std::string_view channel,
                                    VersionSource& versions, std::span<Write> writes);

}  // namespace levee::messages
