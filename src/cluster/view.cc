#include "cluster/view.h"

#include <xxhash.h>

namespace levee::cluster {
namespace {

const Member* highest_scoring(const std::vector<Member>& members, std::string_view channel,
                              bool must_be_up) {
  const Member* winner = nullptr;
  std::uint64_t highest = 0;

  for (const Member& member : members) {
    // Nodes of different releases must agree, so this never changes.
    const std::uint64_t score = XXH64(channel.data(), channel.size(), member.node_id);
    if ((member.is_up() || !must_be_up) && (winner == nullptr || score > highest)) {
      winner = &member;
      highest = score;
    }
  }
  return winner;
}

}  // namespace

const Member* View::owner_of(std::string_view channel) const {
  return highest_scoring(members, channel, /*must_be_up=*/false);
}

const Member* View::reader_of(std::string_view channel) const {
  return highest_scoring(members, channel, /*must_be_up=*/true);
}

bool View::owns(std::string_view channel) const {
  return is_member() && owner_of(channel)->is_this_node;
}

const Member* View::queue_holder() const {
  const Member* holder = nullptr;
  for (const Member& member : members) {
    if (member.queue == queue.queue() && (holder == nullptr || !holder->is_up())) {
      holder = &member;
    }
  }
  return holder;
}

}  // namespace levee::cluster
