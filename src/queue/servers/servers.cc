#include "queue/servers/servers.h"

namespace levee::queue {

Servers::Servers(Tiers& tiers) {
  for (CommitLoop& tier : tiers.all()) {
    if (tier.kv().is_shared()) {
      shared_tiers_.emplace_back(tiers, tier);
    }
  }
}

Task<> Servers::join(Peers& peers, std::string own_address) {
  for (SharedTier& shared : shared_tiers_) {
    shared.links.join(peers);
    shared.assignment_updater.join(own_address);
  }
  co_return;
}

Task<> Servers::leave() {
  std::vector<Task<>> leaving;
  leaving.reserve(shared_tiers_.size());
  for (SharedTier& shared : shared_tiers_) {
    leaving.push_back(shared.assignment_updater.leave());
  }
  co_await run_all(std::move(leaving));
}

SharedTier* Servers::with_peers(const CommitLoop& tier) {
  for (SharedTier& shared : shared_tiers_) {
    if (&shared.tier == &tier && shared.has_peers()) {
      return &shared;
    }
  }
  return nullptr;
}

}  // namespace levee::queue
