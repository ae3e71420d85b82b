#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/time.h"
#include "messages/snowflake.h"

namespace levee::messages {

inline constexpr std::size_t kMaxContentBytes = 128 << 10;
inline constexpr std::size_t kMaxMetadataBytes = 128 << 10;

// A message. It doesn't name its channel, which its holder knows.
struct Message {
  MessageId id{};
  Version version{};  // The ID, until an edit.
  std::string author_id;
  std::string content;
  std::string metadata;  // A JSON object on one line, or empty for none.
  std::optional<MessageId> reply_to;
  std::optional<Time> edited_at;  // In whole milliseconds.

  // Roughly its size in a reply.
  std::size_t size_bytes() const;

  bool operator==(const Message&) const = default;
};

// A hash of a message's author, content, metadata and reply_to, but not of its time. It is stored,
// so its definition must never change.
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

}  // namespace levee::messages
