#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "client/grpc_client.h"

namespace levee::cluster {

struct Member {
  bool is_up() const { return !problem; }

  std::optional<int> node_id;
  std::string address;
  std::optional<std::string> problem;

  // Null for this node itself.
  std::shared_ptr<client::GrpcClient> client;

  // Set when the member is given up for down, to end the calls that are still waiting for it.
  std::stop_token lost;
};

// The ring as one node saw it at one moment. It never changes, so any thread may read it.
struct View {
  // Rendezvous hashing: each node that is up draws a number for the channel, and the highest owns
  // it. A node that joins or leaves moves only its own share, and that evenly.
  const Member& owner_of(std::string_view channel) const;

  // Why this node can't serve messages now, if it can't. The others count it in from its first
  // greeting, so while it joins it does take what they forward.
  std::optional<Error> refusal(bool is_forwarded) const;

  bool is_joining = false;
  std::vector<Member> members;  // This node comes first, and is always up.

  // Set while another node has this one's ID.
  std::optional<Error> fault;

  // Set when a later view has other owners.
  std::stop_token outdated;
};

}  // namespace levee::cluster
