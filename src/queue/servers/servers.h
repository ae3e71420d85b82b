#pragma once

#include <deque>
#include <string>

#include "queue/servers/assignment_updater.h"
#include "queue/servers/lease_router.h"

namespace levee::queue {

// This server's dealings with the others on one shared tier.
struct SharedTier {
  SharedTier(Tiers& tiers, CommitLoop& commit_loop)
      : tier(commit_loop),
        links(tiers, tier),
        assignment_updater(tiers, tier, links),
        leases(tiers, tier, links, assignment_updater.changed()) {}

  // Whether other servers schedule some of the tier's shards for this one.
  bool has_peers() const { return !links.servers().empty(); }

  CommitLoop& tier;
  PeerLinks links;
  AssignmentUpdater assignment_updater;
  LeaseRouter leases;
};

// The same on every shared tier. The other tiers have no part in it. It belongs to the tiers' loop.
class Servers {
 public:
  explicit Servers(Tiers& tiers);

  Task<> join(Peers& peers, std::string own_address);
  Task<> leave();

  std::deque<SharedTier>& shared_tiers() { return shared_tiers_; }

  // Null unless the tier has peers.
  SharedTier* with_peers(const CommitLoop& tier);
  bool has_peers() const { return std::ranges::any_of(shared_tiers_, &SharedTier::has_peers); }

 private:
  std::deque<SharedTier> shared_tiers_;
};

}  // namespace levee::queue
