#include "live/frames.h"

#include "levee/v1/live.pb.h"
#include "wire/json_writer.h"
#include "wire/message_replies.h"

namespace levee::live {
namespace {

// What precedes a string or a message in protobuf's encoding.
constexpr std::uint8_t tag_of(int field_number) {
  constexpr int kLengthDelimited = 2;
  return (field_number << 3) | kLengthDelimited;
}

Frame to_frame(std::string bytes) {
  return std::make_shared<const std::string>(std::move(bytes));
}

Frame cursor_frame(Format format, std::string_view first_line, Version cursor) {
  if (format == Format::kJson) {
    return to_frame(fmt::format("{}\nid: {}\n\n", first_line, number(cursor)));
  }

  v1::StreamEventsResponse reply;
  reply.set_cursor(wire::to_cursor(cursor));
  return to_frame(reply.SerializeAsString());
}

}  // namespace

void FrameWriter::add(std::string_view channel, const Event& event, Version cursor) {
  cursor_ = cursor;

  if (format_ == Format::kProtobuf) {
    ByteWriter name;
    if (!channel.empty()) {
      name.byte(tag_of(v1::Event::kChannelIdFieldNumber)).sized(channel);
    }
    out_.byte(tag_of(v1::StreamEventsResponse::kEventsFieldNumber));
    out_.varint(event.protobuf.size() + name.view().size()).raw(event.protobuf).raw(name.view());
    return;
  }

  std::string start = fmt::format("id: {}\ndata: {{", number(cursor));
  if (!channel.empty()) {
    start += R"("channel_id":)";
    wire::append_json_string(start, channel);
    start += ',';
  }
  out_.raw(start).raw(std::string_view(event.json).substr(1)).raw("\n\n");
}

Frame FrameWriter::take() {
  if (format_ == Format::kProtobuf) {
    out_.byte(tag_of(v1::StreamEventsResponse::kCursorFieldNumber)).sized(wire::to_cursor(cursor_));
  }
  return to_frame(std::exchange(out_, {}).take());
}

// A browser waits `retry` milliseconds before it reconnects.
Frame opening_frame(Format format, Version cursor) {
  return cursor_frame(format, "retry: 1000", cursor);
}

Frame heartbeat_frame(Format format, Version cursor) {
  return cursor_frame(format, ": heartbeat", cursor);
}

Frame changes_reply(Format format, std::span<const Event* const> changes, Version cursor,
                    bool resync) {
  ByteWriter out;
  if (format == Format::kJson) {
    out.raw(R"({"changes":[)");
    for (const Event* change : changes) {
      out.raw(change == changes.front() ? "" : ",").raw(change->json);
    }
    out.raw(fmt::format(R"(],"cursor":"{}","resync":{}}})", number(cursor), resync));
    return to_frame(out.take());
  }

  for (const Event* change : changes) {
    out.byte(tag_of(v1::ListChangesResponse::kChangesFieldNumber)).sized(change->protobuf);
  }
  v1::ListChangesResponse rest;
  rest.set_cursor(wire::to_cursor(cursor));
  rest.set_resync(resync);
  return to_frame(out.raw(rest.SerializeAsString()).take());
}

}  // namespace levee::live
