#include "wire/message_replies.h"

#include "wire/json_writer.h"

namespace levee::wire {

using messages::Change;
using messages::Message;

namespace {

// `before` ends with the opening quote.
void append_id(std::string& out, std::string_view before, messages::Snowflake id) {
  const fmt::format_int digits(number(id));
  out.append(before).append(digits.data(), digits.size()).push_back('"');
}

void append_message(std::string& out, std::string_view channel_json, const Message& message) {
  append_id(out, R"({"id":")", message.id);
  out.append(R"(,"channel_id":)").append(channel_json);
  out += R"(,"author_id":)";
  append_json_string(out, message.author_id);
  out += R"(,"content":)";
  append_json_string(out, message.content);
  append_json_time(out.append(R"(,"timestamp":)"), time_of(message.id));

  if (message.version != message.id) {
    append_id(out, R"(,"version":")", message.version);
  }
  if (message.edited_at) {
    append_json_time(out.append(R"(,"edited_timestamp":)"), *message.edited_at);
  }
  if (message.reply_to) {
    append_id(out, R"(,"reply_to":")", *message.reply_to);
  }
  if (!message.metadata.empty()) {
    out.append(R"(,"metadata":)").append(message.metadata);
  }
  out += '}';
}

v1::Change to_proto(std::string_view channel, Change change) {
  v1::Change out;
  switch (change.type) {
    case Change::Type::kSent:
    case Change::Type::kEdited:
      out.set_type(change.type == Change::Type::kSent ? v1::Change::TYPE_SENT
                                                      : v1::Change::TYPE_EDITED);
      *out.mutable_message() = wire::to_proto(channel, std::move(change.message));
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
  out.set_id(number(message.id));
  out.set_channel_id(std::string(channel));
  out.set_author_id(std::move(message.author_id));
  out.set_content(std::move(message.content));
  set_time(*out.mutable_timestamp(), time_of(message.id));

  if (message.version != message.id) {
    out.set_version(number(message.version));
  }
  if (message.edited_at) {
    set_time(*out.mutable_edited_timestamp(), *message.edited_at);
  }
  if (message.reply_to) {
    out.set_reply_to(number(*message.reply_to));
  }
  if (!message.metadata.empty()) {
    out.set_metadata(std::move(message.metadata));
  }
  return out;
}

v1::ListChangesResponse to_proto(std::string_view channel, messages::Feed feed) {
  v1::ListChangesResponse out;
  for (Change& change : feed.changes) {
    *out.add_changes() = to_proto(channel, std::move(change));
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
  for (const Message& message : page.messages) {
    *out.add_messages() = to_proto(channel, message);
  }
  if (page.older) {
    out.set_older(to_cursor(*page.older));
  }
  if (page.newer) {
    out.set_newer(to_cursor(*page.newer));
  }
  return out.SerializeAsString();
}

std::string page_as_json(std::string_view channel, const messages::Page& page) {
  constexpr std::size_t kUsualMessageBytes = 200;

  std::string channel_json;
  append_json_string(channel_json, channel);

  std::string out = R"({"messages":[)";
  out.reserve(page.messages.size() * kUsualMessageBytes);
  for (std::string_view separator; const Message& message : page.messages) {
    out += std::exchange(separator, ",");
    append_message(out, channel_json, message);
  }
  out += ']';

  if (page.older) {
    append_id(out, R"(,"older":")", *page.older);
  }
  if (page.newer) {
    append_id(out, R"(,"newer":")", *page.newer);
  }
  out += '}';
  return out;
}

}  // namespace levee::wire
