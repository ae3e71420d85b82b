#include "wire/message_replies.h"

#include "wire/field_encoders.h"

namespace levee::wire {

using messages::Change;
using messages::Message;

namespace {

// The fields of v1::Message, for both encodings. `message` is a messages::Message, const or not.
void encode_message(auto& out, const auto& channel, auto& message) {
  out.id(LEVEE_FIELD(id), message.id);
  out.text(LEVEE_FIELD(channel_id), channel);
  out.text(LEVEE_FIELD(author_id), message.author_id);
  out.text(LEVEE_FIELD(content), message.content);
  out.time(LEVEE_FIELD(timestamp), time_of(message.id));

  if (message.version != message.id) {
    out.id(LEVEE_FIELD(version), message.version);
  }
  if (message.edited_at) {
    out.time(LEVEE_FIELD(edited_timestamp), *message.edited_at);
  }
  if (message.reply_to) {
    out.id(LEVEE_FIELD(reply_to), *message.reply_to);
  }
  if (!message.metadata.empty()) {
    out.raw_json(LEVEE_FIELD(metadata), message.metadata);
  }
}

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

v1::Change change_to_proto(std::string_view channel, Change change) {
  v1::Change out;
  switch (change.type) {
    case Change::Type::kSent:
    case Change::Type::kEdited:
      out.set_type(change.type == Change::Type::kSent ? v1::Change::TYPE_SENT
                                                      : v1::Change::TYPE_EDITED);
      *out.mutable_message() = to_proto(channel, std::move(change.message));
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

}  // namespace

v1::Message to_proto(std::string_view channel, Message message) {
  v1::Message out;
  ProtoEncoder encoder(out);
  encode_message(encoder, channel, message);
  return out;
}

v1::ListChangesResponse to_proto(std::string_view channel, messages::Feed feed) {
  v1::ListChangesResponse out;
  for (Change& change : feed.changes) {
    *out.add_changes() = change_to_proto(channel, std::move(change));
  }
  out.set_cursor(to_cursor(feed.cursor));
  out.set_resync(feed.resync);
  return out;
}

std::string to_cursor(messages::Snowflake id) {
  return std::to_string(number(id));
}

std::string page_as_protobuf(std::string_view channel, const messages::Page& page) {
  v1::ListMessagesResponse out;
  ProtoEncoder encoder(out);
  encode_page(encoder, channel, page);
  return out.SerializeAsString();
}

std::string page_as_json(std::string_view channel, const messages::Page& page) {
  constexpr std::size_t kTypicalMessageBytes = 200;

  std::string out;
  out.reserve(page.messages.size() * kTypicalMessageBytes);
  JsonEncoder encoder(out);
  encode_page(encoder, QuotedText(channel), page);
  encoder.finish();
  return out;
}

}  // namespace levee::wire
