#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/scope.h"
#include "cluster/node_id_choice.h"
#include "cluster/peers.h"

namespace levee::cluster {

// Makes this node's Greet calls, which ring.proto describes: health checks, and the handshakes of
// joining and leaving. It belongs to the ring's loop.
class Greeter {
 public:
  // `on_greeted` is called after each round of greetings, which may have changed who is up.
  Greeter(NodeLease& lease, const NodeIdChoice& node_id, Peers& peers, Clock& clock, Scope& scope,
          std::function<void()> on_greeted);

  v1::NodeIdentity identity() const;

  // Starts a health check of each member that isn't being checked already. It doesn't wait for
  // them, so that a silent node delays neither another's check nor the lease's renewal.
  void start_health_checks();

  // Fails unless every member can be called, and can call this node back. A command doesn't listen,
  // so it fails if there is any member. Gives false if it has waited for a member's claim to end.
  Task<Result<bool>> reach_members(bool is_server);

  // The other side of `reach_members`. Gives the problem, if the node doesn't answer at its
  // address.
  Task<Result<std::optional<std::string>>> call_back(const v1::NodeIdentity& node);

  // For a node that has just claimed its ID. Each member writes to this node's channels until it
  // has read the new claim. This waits until all have confirmed that they have stopped, or for one
  // lease, after which their permits have expired.
  Task<> wait_for_handover();

  // Asks every member to read the ring's notes now, and ignores those that don't answer.
  Task<> announce_change();

 private:
  Task<> check_health(std::uint64_t instance);
  Task<std::vector<Result<>>> greet(std::vector<std::uint64_t> instances,
                                    v1::GreetRequest::Purpose purpose);

  NodeLease& lease_;
  const NodeIdChoice& node_id_;
  Peers& peers_;
  Clock& clock_;
  Scope& scope_;
  const std::function<void()> on_greeted_;
  std::set<std::uint64_t> being_checked_;
};

}  // namespace levee::cluster
