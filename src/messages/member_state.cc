#include "messages/member_state.h"

#include <set>

#include "messages/spaces.h"

namespace levee::messages {

MemberState to_member_state(const SideRecord& record) {
  return {.user = record.key.list.scope,
          .channel = record.key.key,
          .version = record.version,
          .read_id = record.value ? decode_id(*record.value) : std::nullopt};
}

// Only joining and leaving write to the channel's list of members.
std::vector<MemberState> memberships_in(const ChannelWrites& writes) {
  std::vector<MemberState> states;
  std::set<std::string_view> joined;
  for (const SideRecord& record : writes.side) {
    if (record.key.list.space == Space::kMemberships) {
      states.push_back(to_member_state(record));
    } else if (record.key.list.space == Space::kMembers && record.value) {
      joined.insert(record.key.key);
    }
  }

  for (MemberState& state : states) {
    state.is_new = joined.contains(state.user);
  }
  return states;
}

}  // namespace levee::messages
