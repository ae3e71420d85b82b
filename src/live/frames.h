#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "live/event.h"
#include "live/sink.h"

// Puts encoded events into replies, without decoding them.
namespace levee::live {

// Builds a frame of StreamEvents.
class FrameWriter {
 public:
  explicit FrameWriter(Format format) : format_(format) {}

  // `channel` is empty for a resync. A client resumes from `cursor` if this is its last event.
  void add(std::string_view channel, const Event& event, Version cursor);

  bool empty() const { return out_.view().empty(); }

  // The writer is empty afterwards.
  Frame take();

 private:
  const Format format_;
  ByteWriter out_;
  Version cursor_{};
};

// The frames that have only a cursor.
Frame opening_frame(Format format, Version cursor);
Frame heartbeat_frame(Format format, Version cursor);

// A v1::ListChangesResponse.
Frame changes_reply(Format format, std::span<const Event* const> changes, Version cursor,
                    bool resync);

}  // namespace levee::live
