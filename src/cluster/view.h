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

  std::vector<Member> members;  // This node comes first, and is always up.

  // Why this node must not serve messages, if there is a reason.
  std::optional<Error> fault;

  // Set when a later view has other owners.
  std::stop_token outdated;
};

}  // namespace levee::cluster
