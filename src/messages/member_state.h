#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/store.h"

namespace levee::messages {

// A user's membership of one channel, as its last write left it.
struct MemberState {
  std::string user;
  std::string channel;
  Version version = kBeforeAll;

  // The read marker, which is kBeforeAll if nothing was read. It is absent if the user has left.
  std::optional<MessageId> read_id;

  bool is_new = false;  // The user has joined, rather than only moved the marker.
};

// For a well-formed record or marker of Space::kMemberships.
MemberState to_member_state(const SideRecord& record);

// The memberships that the writes change.
std::vector<MemberState> memberships_in(const ChannelWrites& writes);

}  // namespace levee::messages
