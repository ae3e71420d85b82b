#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "messages/snowflake.h"

namespace levee::messages {

inline constexpr std::size_t kMaxContentBytes = 128 << 10;
inline constexpr std::size_t kMaxMetadataBytes = 128 << 10;
inline constexpr std::size_t kMaxMentions = 100;

// A reply is cut short after this much, which keeps it under what a stock gRPC client accepts.
inline constexpr std::size_t kMaxReplyBytes = 3 << 20;

struct Reaction {
  std::string emoji;
  std::int64_t count = 0;

  bool operator==(const Reaction&) const = default;
};

// What has happened around a message. It is the same for every reader, and changes without a new
// version of the message.
struct Summary {
  std::int64_t reply_count = 0;
  std::optional<MessageId> last_reply_id;
  std::vector<Reaction> reactions;  // In the order in which the emojis were first used.
  bool is_pinned = false;

  bool operator==(const Summary&) const = default;
};

// A message. It doesn't name its channel, which its holder knows.
struct Message {
  MessageId id{};
  Version version{};  // The ID, until an edit.
  std::string author_id;
  std::string content;
  std::string metadata;  // A JSON object on one line, or empty for none.
  std::optional<MessageId> reply_to;
  std::optional<Time> edited_at;      // In whole milliseconds.
  std::vector<std::string> mentions;  // Distinct users. An edit keeps them.

  // No part of a Row, where it is always blank. The service adds it to the messages that it gives.
  Summary summary;

  // Roughly its size in a reply.
  std::size_t size_bytes() const;

  bool operator==(const Message&) const = default;
};

// A hash of a message's author, content, metadata and reply_to, but not of its time or mentions. It
// is stored, so its definition must never change.
enum class Fingerprint : std::uint64_t {};
Fingerprint fingerprint_of(const Message& message);

// What a store keeps under an ID: a message, or the marker of its deletion.
struct Row {
  Message message;  // A marker has only the ID, and the deletion's version.
  bool deleted = false;

  // The message's fingerprint before it was first edited or deleted. By this an import recognises a
  // message that it has imported before, and neither duplicates it nor undoes its deletion.
  std::optional<Fingerprint> origin;

  Fingerprint first_fingerprint() const { return origin ? *origin : fingerprint_of(message); }

  // The delete marker that replaces this row.
  Row deleted_at(Version version) const;

  bool operator==(const Row&) const = default;
};

Failure no_such_message(std::string_view channel, MessageId id);

}  // namespace levee::messages
