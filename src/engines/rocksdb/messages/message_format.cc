#include "engines/rocksdb/messages/message_format.h"

#include <bit>

#include "base/bytes.h"
#include "base/time.h"
#include "messages/spaces.h"

namespace levee::rocks {

using messages::ChangeRecord;
using messages::Message;
using messages::Row;
using messages::Snowflake;

namespace {

// A row's first byte. The row's version follows, unless the state is kAsSent.
enum RowState : std::uint8_t { kAsSent = 0, kEdited = 1, kDeleted = 2 };

// Next comes a varint of these flags, which say which optional parts follow. A new part takes the
// next free bit.
enum RowField : std::uint64_t {
  kOrigin = 1,
  kEditedAt = 2,
  kReplyTo = 4,
  kMetadata = 8,
  kMentions = 16,
};

std::uint64_t fields_of(const Row& row) {
  return (row.origin ? kOrigin : 0) | (row.message.edited_at ? kEditedAt : 0) |
         (row.message.reply_to ? kReplyTo : 0) | (row.message.metadata.empty() ? 0 : kMetadata) |
         (row.message.mentions.empty() ? 0 : kMentions);
}

std::size_t bytes_left(ByteReader in) {
  return in.rest().size();
}

// Returns nothing unless the varint has its shortest form. A longer form is damage, and can hold
// flags beyond the 64th, which would otherwise go unnoticed.
std::optional<std::uint64_t> read_fields(ByteReader& in) {
  constexpr std::size_t kBitsPerVarintByte = 7;

  const std::size_t before = bytes_left(in);
  const std::uint64_t fields = in.varint();
  const std::size_t shortest = 1 + std::bit_width(fields >> 1) / kBitsPerVarintByte;
  return before - bytes_left(in) == shortest ? std::optional(fields) : std::nullopt;
}

void read_optional_parts(ByteReader& in, std::uint64_t fields, Row& row) {
  Message& message = row.message;

  if (fields & kOrigin) {
    row.origin = static_cast<messages::Fingerprint>(in.ascending());
  }
  if (fields & kEditedAt) {
    message.edited_at = try_from_unix_ms(in.signed_varint());
  }
  if (fields & kReplyTo) {
    message.reply_to = Snowflake{in.ascending()};
  }
  if (fields & kMetadata) {
    message.metadata = in.sized();
  }
  if (fields & kMentions) {
    for (std::uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
      message.mentions.emplace_back(in.sized());
    }
  }
}

ByteReader after_channel(std::string_view key) {
  ByteReader reader(key);
  reader.name();
  return reader;
}

}  // namespace

std::string channel_key(std::string_view channel) {
  return ByteWriter().name(channel).take();
}

std::string row_key(std::string_view channel, messages::MessageId id) {
  return ByteWriter().name(channel).descending(number(id)).take();
}

std::string change_key(std::string_view channel, messages::Version version) {
  return ByteWriter().name(channel).ascending(number(version)).take();
}

std::string nonce_key(std::string_view channel, const messages::Nonce& nonce) {
  return ByteWriter().name(channel).name(nonce.author_id).raw(nonce.text).take();
}

std::string note_key(std::string_view note_namespace, std::string_view key) {
  return ByteWriter().raw(kNotesPrefix).name(note_namespace).raw(key).take();
}

std::string encode_row(const Row& row) {
  const Message& message = row.message;

  ByteWriter out(message.size_bytes());
  if (!row.deleted && message.version == message.id) {
    out.byte(kAsSent);
  } else {
    out.byte(row.deleted ? kDeleted : kEdited).ascending(number(message.version));
  }

  out.varint(fields_of(row));
  if (row.origin) {
    out.ascending(static_cast<std::int64_t>(*row.origin));
  }
  if (message.edited_at) {
    out.signed_varint(to_unix_ms(*message.edited_at));
  }
  if (message.reply_to) {
    out.ascending(number(*message.reply_to));
  }
  if (!message.metadata.empty()) {
    out.sized(message.metadata);
  }
  if (!message.mentions.empty()) {
    out.varint(message.mentions.size());
    for (const std::string& user : message.mentions) {
      out.sized(user);
    }
  }
  return out.sized(message.author_id).raw(message.content).take();
}

// There is one `return`, so that the row is built in its caller's place.
std::optional<Row> decode_row(std::string_view key, std::string_view value) {
  ByteReader key_parts = after_channel(key);
  ByteReader in(value);
  std::optional<Row> row(std::in_place);
  Message& message = row->message;

  const std::uint8_t state = in.byte();
  row->deleted = state == kDeleted;
  message.id = Snowflake{key_parts.descending()};
  message.version = state == kAsSent ? message.id : Snowflake{in.ascending()};

  const std::optional<std::uint64_t> fields = read_fields(in);
  read_optional_parts(in, fields.value_or(0), *row);
  message.author_id.append(in.sized());
  message.content = std::string(in.rest());

  // An unknown flag makes the fields differ from those of the decoded row.
  if (!key_parts.ok() || !in.ok() || state > kDeleted || fields != fields_of(*row)) {
    row.reset();
  }
  return row;
}

std::string encode_change(const ChangeRecord& change) {
  return ByteWriter().byte(std::to_underlying(change.kind)).ascending(number(change.id)).take();
}

std::optional<ChangeRecord> decode_change(std::string_view key, std::string_view value) {
  ByteReader key_parts = after_channel(key);
  ByteReader in(value);
  const ChangeRecord change{
      .version = Snowflake{key_parts.ascending()},
      .kind = static_cast<ChangeRecord::Kind>(in.byte()),
      .id = Snowflake{in.ascending()},
  };

  return key_parts.ok() && in.ok() && change.has_known_kind() ? std::optional(change)
                                                              : std::nullopt;
}

std::optional<messages::NonceRecord> decode_nonce(std::string_view key, std::string_view value) {
  ByteReader key_parts = after_channel(key);
  messages::Nonce nonce{std::string(key_parts.name()), std::string(key_parts.rest())};

  const std::optional<Snowflake> id = messages::decode_id(value);
  if (!key_parts.ok() || !id) {
    return std::nullopt;
  }
  return messages::NonceRecord{std::move(nonce), *id};
}

rocksdb::Status corruption_at(const rocksdb::Slice& key) {
  return rocksdb::Status::Corruption("damaged record under the key", key.ToString(/*hex=*/true));
}

}  // namespace levee::rocks
