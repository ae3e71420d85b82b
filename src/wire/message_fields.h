#pragma once

#include "messages/message.h"
#include "wire/field_encoders.h"

// The listing of a message's fields, for the replies that contain messages. See field_encoders.h.
namespace levee::wire {

// The last fields of v1::Message.
void encode_summary_fields(auto& out, auto& summary) {
  if (summary.reply_count > 0) {
    out.integer(LEVEE_FIELD(reply_count), summary.reply_count);
  }
  if (summary.last_reply_id) {
    out.id(LEVEE_FIELD(last_reply_id), *summary.last_reply_id);
  }
  if (!summary.reactions.empty()) {
    out.list(LEVEE_FIELD(reactions), summary.reactions, [](auto& item, auto& reaction) {
      item.text(LEVEE_FIELD(emoji), reaction.emoji);
      item.integer(LEVEE_FIELD(count), reaction.count);
    });
  }
  if (summary.is_pinned) {
    out.boolean(LEVEE_FIELD(pinned), true);
  }
}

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
  if (!message.mentions.empty()) {
    out.texts(LEVEE_FIELD(mentions), message.mentions);
  }
  encode_summary_fields(out, message.summary);
}

}  // namespace levee::wire
