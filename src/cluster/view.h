#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "client/grpc_client.h"
#include "cluster/claim_table.h"
#include "messages/ownership.h"

namespace levee::cluster {

struct Member {
  bool is_up() const { return !problem; }

  int node_id = 0;
  bool is_this_node = false;
  std::string address;
  std::uint64_t queue = 0;  // The ID of its own job queue.

  // Why it can't be reached, and since when.
  std::optional<std::string> problem;
  SteadyClock::time_point down_since;

  // Null for this node, and for one that is absent.
  std::shared_ptr<client::GrpcClient> client;

  // Triggered when the member is declared down, to end the calls that are still waiting for it.
  std::stop_token declared_down;
};

// The ring as one node saw it at one moment. It never changes, so any thread may read it.
struct View {
  // Rendezvous hashing: each member has a score for the channel, and the highest owns it. A node
  // that joins or leaves moves only its own share, and that evenly. Null without members.
  const Member* owner_of(std::string_view channel) const;

  // The same among the members that are up. Any node can serve a plain read.
  const Member* reader_of(std::string_view channel) const;

  bool is_member() const { return !members.empty() && members.front().is_this_node; }
  bool owns(std::string_view channel) const;

  // A member that can open the ring's job queue, by preference one that is up. Null if none can.
  const Member* queue_holder() const;

  // The nodes that hold a claim, whether or not they are up. If this one does, it comes first.
  std::vector<Member> members;

  // For display only: this node if it is outside the ring, and those whose claims lapsed lately.
  std::vector<Member> absent;

  // For writes to this node's channels. Empty until their last owners have handed them over.
  std::weak_ptr<const messages::WritePermit> permit;

  // Every member knows the outcome of the writes that it began before this, by its own clock. It
  // stands still while this node can't read the claims.
  Time resolved_before;

  // The record of the ring's job queue, and whether job operations are served on this node.
  v1::QueueRecord queue;
  bool holds_queue = false;

  // Triggered when a later view has other owners, or changes whether this node holds the queue.
  std::stop_token owners_changed;
  std::stop_token queue_moved;
};

}  // namespace levee::cluster
