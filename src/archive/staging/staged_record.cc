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

bool has_links(const RecordContext& context) {
  return !context.key.empty() || !context.parent_key.empty() || context.pins_parent ||
         !context.chat.empty();
}

void encode_links(ByteWriter& out, const RecordContext& context) {
  out.sized(context.key).sized(context.parent_key);
  out.byte(context.pins_parent ? 1 : 0).varint(context.chat.size());
  for (const ChatItem& item : context.chat) {
    item.encode(out);
  }
}

void decode_links(ByteReader& in, RecordContext& context) {
  context.key = in.sized();
  context.parent_key = in.sized();
  context.pins_parent = in.byte() != 0;
  context.chat.resize(in.varint());
  for (ChatItem& item : context.chat) {
    item = ChatItem::decode(in);
  }
}

}  // namespace

// A record without an ID sorts as if it had the last of its millisecond.
ByteWriter& encode_staged(ByteWriter& out, const CheckedMessage& checked,
                          const RecordContext& context) {
  const messages::Import& import = checked.import;
  const Message& message = import.message;

  const Snowflake sorted_as =
      import.has_id ? message.id : messages::last_id_at(time_of(message.id));
  out.name(checked.channel).ascending(number(sorted_as)).byte(import.has_id ? 0 : 1);
  out.ascending(context.series).ascending(context.position);

  const int flags = (import.match_by_text ? kMatchesByText : 0) |
                    (has_optional_fields(message) ? kHasOptionalFields : 0) |
                    (has_links(context) ? kHasLinks : 0);
  context.location.encode(out).byte(flags);
  if (flags & kHasOptionalFields) {
    encode_optional_fields(out, message);
  }
  if (flags & kHasLinks) {
    encode_links(out, context);
  }
  return out.sized(message.author_id).raw(message.content);
}

std::string StagedRecord::encode() const {
  ByteWriter out(import.message.size_bytes());
  return encode_staged(out, *this, *this).take();
}

StagedRecord StagedRecord::decode(std::string_view bytes) {
  ByteReader in(bytes);
  StagedRecord staged;
  Message& message = staged.import.message;

  staged.channel.append(in.name());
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
  message.author_id.append(in.sized());
  message.content = std::string(in.rest());

  LEVEE_CHECK(in.ok());
  return staged;
}

}  // namespace levee::archive
