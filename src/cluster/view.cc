#include "cluster/view.h"

#include <xxhash.h>

namespace levee::cluster {

const Member& View::owner_of(std::string_view channel) const {
  // Nodes of different releases must agree, so this never changes.
  const auto draw = [channel](const Member& member) {
    return XXH64(channel.data(), channel.size(), *member.node_id);
  };

  const Member* owner = &members.front();
  std::uint64_t highest = draw(*owner);
  for (const Member& member : members) {
    if (member.is_up() && draw(member) > highest) {
      owner = &member;
      highest = draw(member);
    }
  }
  return *owner;
}

std::optional<Error> View::refusal(bool is_forwarded) const {
  if (is_joining && !is_forwarded) {
    return Error{Code::kUnavailable, "this node is still joining its ring"};
  }
  return fault;
}

}  // namespace levee::cluster
