#include "wire/message_replies.h"

#include "wire/message_fields.h"

namespace levee::wire {

using messages::Change;
using messages::Message;

namespace {

// The fields of v1::ListMessagesResponse.
void encode_page(auto& out, const auto& channel, const messages::Page& page) {
  out.list(LEVEE_FIELD(messages), page.messages,
           [&](auto& item, const Message& message) { encode_message(item, channel, message); });

  if (page.older) {
    out.text(LEVEE_FIELD(older), to_cursor(*page.older));
  }
  if (page.newer) {
    out.text(LEVEE_FIELD(newer), to_cursor(*page.newer));
  }
}

}  // namespace

v1::Message to_proto(std::string_view channel, Message message) {
  v1::Message out;
  ProtoEncoder encoder(out);
  encode_message(encoder, channel, message);
  return out;
}

v1::Change to_proto(std::string_view channel, Change change) {
  v1::Change out;
  const auto set_with_message = [&](v1::Change::Type type) {
    out.set_type(type);
    *out.mutable_message() = to_proto(channel, std::move(change.message));
  };

  switch (change.type) {
    case Change::Type::kSent:
      set_with_message(v1::Change::TYPE_SENT);
      break;
    case Change::Type::kEdited:
      set_with_message(v1::Change::TYPE_EDITED);
      break;
    case Change::Type::kUpdated:
      set_with_message(v1::Change::TYPE_UPDATED);
      break;
    case Change::Type::kDeleted:
      out.set_type(v1::Change::TYPE_DELETED);
      out.set_id(number(change.id));
      break;
    case Change::Type::kPurged:
      out.set_type(v1::Change::TYPE_PURGED);
      out.set_before(number(change.id));
      break;
  }
  return out;
}

std::string to_cursor(messages::Snowflake id) {
  return std::to_string(number(id));
}

std::string message_as_json(std::string_view channel, const Message& message) {
  std::string out;
  out.reserve(message.size_bytes());
  JsonEncoder encoder(out);
  encode_message(encoder, channel, message);
  encoder.finish();
  return out;
}

std::string page_as_protobuf(std::string_view channel, const messages::Page& page) {
  v1::ListMessagesResponse out;
  ProtoEncoder encoder(out);
  encode_page(encoder, channel, page);
  return out.SerializeAsString();
}

std::string page_as_json(std::string_view channel, const messages::Page& page) {
  constexpr std::size_t kTypicalMessageBytes = 200;

  TextBuffer out(page.messages.size() * kTypicalMessageBytes);
  JsonEncoder encoder(out);
  encode_page(encoder, QuotedText(channel), page);
  encoder.finish();
  return std::move(out).take();
}

}  // namespace levee::wire
