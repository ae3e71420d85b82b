#pragma once

#include <atomic>
#include <optional>
#include <stop_token>
#include <string>

#include "cluster/node_lease.h"

namespace levee::cluster {

// Knows this node's ID, and chooses the one that it should claim next. It belongs to the ring's
// loop, except where a method says otherwise.
class NodeIdChoice {
 public:
  // `named` is the ID from --node-id, and `folder` the data folder as a claim names it.
  NodeIdChoice(std::optional<int> named, std::string folder, NodeLease& lease)
      : named_(named), folder_(std::move(folder)), lease_(lease) {}

  // Any thread may call these two.
  std::optional<int> current() const;
  void set(int node_id);

  void prefer(int node_id) { preferred_ = node_id; }

  // Gives the named ID, if there is one, and fails if a running process holds that. Otherwise it
  // gives the first that is free among the current ID, the folder's last, the preferred one and the
  // highest; or, with `at_random`, any free ID.
  //
  // Gives nothing if it has waited for a claim to end, so that the claims must be looked at again.
  Task<Result<std::optional<int>>> choose(bool at_random, std::stop_token stop);

 private:
  static constexpr int kNoNodeId = -1;

  const std::optional<int> named_;
  const std::string folder_;
  NodeLease& lease_;
  std::optional<int> preferred_;
  std::atomic<int> current_ = kNoNodeId;
};

}  // namespace levee::cluster
