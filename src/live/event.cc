#include "live/event.h"

#include "levee/v1/live.pb.h"
#include "wire/json_writer.h"
#include "wire/message_replies.h"

namespace levee::live {
namespace {

Event with_encodings(Event event, const wire::Proto& message, Formats formats = {}) {
  if (formats.json) {
    event.json = wire::to_json(message);
  }
  if (formats.protobuf) {
    event.protobuf = message.SerializeAsString();
  }
  return event;
}

}  // namespace

Event change_event(std::string_view channel, messages::Change change, Formats formats) {
  const bool is_update = change.type == messages::Change::Type::kUpdated;
  Event event{.kind = is_update ? Event::Kind::kUpdate : Event::Kind::kChange,
              .version = change.version};
  return with_encodings(std::move(event), wire::to_proto(channel, std::move(change)), formats);
}

Event membership_event(const messages::MemberState& state) {
  Event event{.version = state.version, .channel = state.channel, .user = state.user};
  v1::Event message;
  message.set_user(state.user);

  if (!state.read_id) {
    event.kind = Event::Kind::kLeft;
    message.set_type(v1::Event::TYPE_LEFT);
    return with_encodings(std::move(event), message);
  }

  event.kind = state.is_new ? Event::Kind::kJoined : Event::Kind::kRead;
  message.set_type(state.is_new ? v1::Event::TYPE_JOINED : v1::Event::TYPE_READ);
  if (*state.read_id != kBeforeAll) {
    message.set_read_id(number(*state.read_id));
  }
  return with_encodings(std::move(event), message);
}

Event signal_event(const std::string& author_id, const std::string& payload) {
  v1::Event message;
  message.set_type(v1::Event::TYPE_SIGNAL);
  message.set_author_id(author_id);
  if (!payload.empty()) {
    message.set_payload(payload);
  }
  return with_encodings({.kind = Event::Kind::kSignal}, message);
}

Event resync_event() {
  v1::Event message;
  message.set_type(v1::Event::TYPE_RESYNC);
  return with_encodings({.kind = Event::Kind::kSignal}, message);
}

v1::EncodedEvent to_peer_event(const Event& event) {
  v1::EncodedEvent out;
  out.set_kind(std::to_underlying(event.kind));
  out.set_version(number(event.version));
  out.set_channel(event.channel);
  out.set_user(event.user);
  out.set_json(event.json);
  out.set_protobuf(event.protobuf);
  return out;
}

Event from_peer_event(v1::EncodedEvent event) {
  return {.kind = Event::Kind{event.kind()},
          .version = Version{event.version()},
          .channel = event.channel(),
          .user = event.user(),
          .json = std::move(*event.mutable_json()),
          .protobuf = std::move(*event.mutable_protobuf())};
}

}  // namespace levee::live
