#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "levee/v1/live_peers.pb.h"
#include "messages/feed/feed.h"
#include "messages/member_state.h"

namespace levee::live {

using messages::kAfterAll;
using messages::kBeforeAll;
using messages::Version;

enum class Format { kJson, kProtobuf };

struct Formats {
  static Formats only(Format format) { return {format == Format::kJson, format != Format::kJson}; }

  bool json = true;
  bool protobuf = true;
};

// Something that listeners are told, already encoded.
struct Event {
  // The numbers cross between nodes.
  enum class Kind {
    kChange = 0,
    kUpdate = 1,  // The change `updated`, which not every follower wants.
    kSignal = 2,

    // Notices, which a listener must act on.
    kJoined = 3,
    kLeft = 4,
    kRead = 5,
    kGap = 6,  // Notices may have been lost here, so memberships must be read again.
  };

  bool is_change() const { return kind <= Kind::kUpdate; }
  bool is_notice() const { return kind >= Kind::kJoined; }
  std::size_t size_bytes() const { return sizeof(Event) + json.size() + protobuf.size(); }

  Kind kind = Kind::kChange;
  Version version = kBeforeAll;  // A signal and a gap have none.

  // Only in a notice about a membership.
  std::string channel;
  std::string user;

  // A v1::Event without its `channel_id`. For a change, that is a v1::Change too.
  std::string json;
  std::string protobuf;
};

Event change_event(std::string_view channel, messages::Change change, Formats formats);
Event membership_event(const messages::MemberState& state);

// `payload` is JSON on one line, or empty for none.
Event signal_event(const std::string& author_id, const std::string& payload);
Event resync_event();

v1::EncodedEvent to_peer_event(const Event& event);
Event from_peer_event(v1::EncodedEvent event);

}  // namespace levee::live
