#include "archive/staging/staged_record.h"

namespace levee::archive {
namespace {

using messages::Message;
using messages::Snowflake;

enum StagedFlag : std::uint8_t {
  kMatchesByText = 1,
  kHasOptionalFields = 2,
  kHasLinks = 4,
};

bool has_optional_fields(const Message& message) {
  return message.version != message.id || message.edited_at || message.reply_to ||
         !message.metadata.empty() || !message.mentions.empty();
}

void encode_optional_fields(ByteWriter& out, const Message& message) {
  out.ascending(number(message.version)).sized(message.metadata);

  out.byte(message.edited_at ? 1 : 0);
  if (message.edited_at) {
    out.signed_varint(to_unix_ms(*message.edited_at));
  }
  out.byte(message.reply_to ? 1 : 0);
  if (message.reply_to) {
    out.ascending(number(*message.reply_to));
  }

  out.varint(message.mentions.size());
  for (const std::string& user : message.mentions) {
    out.sized(user);
  }
}

void decode_optional_fields(ByteReader& in, Message& message) {
  message.version = Snowflake{in.ascending()};
  message.metadata = in.sized();

  if (in.byte() != 0) {
    message.edited_at = from_unix_ms(in.signed_varint());
  }
  if (in.byte() != 0) {
    message.reply_to = Snowflake{in.ascending()};
  }

  message.mentions.resize(in.varint());
  for (std::string& user : message.mentions) {
    user = in.sized();
  }
}

bool has_links(const StagedRecord& staged) {
  return !staged.key.empty() || !staged.parent_key.empty() || staged.pins_parent ||
         !staged.chat.empty();
}

void encode_links(ByteWriter& out, const StagedRecord& staged) {
  out.sized(staged.key).sized(staged.parent_key);
  out.byte(staged.pins_parent ? 1 : 0).varint(staged.chat.size());
  for (const ChatItem& item : staged.chat) {
    item.encode(out);
  }
}

void decode_links(ByteReader& in, StagedRecord& staged) {
  staged.key = in.sized();
  staged.parent_key = in.sized();
  staged.pins_parent = in.byte() != 0;
  staged.chat.resize(in.varint());
  for (ChatItem& item : staged.chat) {
    item = ChatItem::decode(in);
  }
}

}  // namespace

// A record without an ID sorts as if it had the last of its millisecond.
ByteWriter& StagedRecord::encode(ByteWriter& out) const {
  const Message& message = import.message;
  out.name(channel).ascending(number(import.has_id ? id() : messages::last_id_at(time_of(id()))));
  out.byte(import.has_id ? 0 : 1).ascending(series).ascending(position);

  const int flags = (import.match_by_text ? kMatchesByText : 0) |
                    (has_optional_fields(message) ? kHasOptionalFields : 0) |
                    (has_links(*this) ? kHasLinks : 0);
  location.encode(out).byte(flags);
  if (flags & kHasOptionalFields) {
    encode_optional_fields(out, message);
  }
  if (flags & kHasLinks) {
    encode_links(out, *this);
  }
  return out.sized(message.author_id).raw(message.content);
}

std::string StagedRecord::encode() const {
  ByteWriter out(import.message.size_bytes());
  return encode(out).take();
}

StagedRecord StagedRecord::decode(std::string_view bytes) {
  ByteReader in(bytes);
  StagedRecord staged;
  Message& message = staged.import.message;

  staged.channel = in.name();
  const Snowflake sorted_as{in.ascending()};
  staged.import.has_id = in.byte() == 0;
  message.id = staged.import.has_id ? sorted_as : messages::first_id_at(time_of(sorted_as));
  message.version = message.id;
  staged.series = in.ascending();
  staged.position = in.ascending();
  staged.location = RecordLocation::decode(in);

  const std::uint8_t flags = in.byte();
  staged.import.match_by_text = (flags & kMatchesByText) != 0;
  if (flags & kHasOptionalFields) {
    decode_optional_fields(in, message);
  }
  if (flags & kHasLinks) {
    decode_links(in, staged);
  }
  message.author_id = in.sized();
  message.content = std::string(in.rest());

  LEVEE_CHECK(in.ok());
  return staged;
}

}  // namespace levee::archive
