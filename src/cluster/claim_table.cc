#include "cluster/claim_table.h"

#include <set>

#include "base/text.h"
#include "messages/snowflake.h"

namespace levee::cluster {

bool is_live(const v1::NodeClaim& claim) {
  return claim.state() == v1::NodeClaim::STATE_CANDIDATE ||
         claim.state() == v1::NodeClaim::STATE_HELD;
}

std::string describe_holder(const v1::NodeClaim& claim) {
  if (claim.address().empty()) {
    return fmt::format("a command in {}", printable(claim.folder()));
  }
  return fmt::format("the node at {} (in {})", printable(claim.address()),
                     printable(claim.folder()));
}

std::vector<v1::NodeClaim> ClaimTable::update(const Snapshot& snapshot) {
  std::set<std::uint64_t> stored;
  for (const v1::NodeClaim& claim : snapshot.claims) {
    stored.insert(claim.instance());
    put(claim, snapshot.ended);
  }

  // A live claim is missing only from a store that a migration has just switched to.
  std::erase_if(entries_, [&](const auto& entry) {
    return !stored.contains(entry.first) && !is_live(entry.second.claim);
  });

  std::vector<v1::NodeClaim> expired;
  for (const auto& [instance, entry] : entries_) {
    if (is_live(entry.claim) && has_expired(entry, snapshot)) {
      expired.push_back(entry.claim);
    }
  }
  return expired;
}

bool ClaimTable::has_expired(const Entry& entry, const Snapshot& snapshot) const {
  const bool is_unrenewed = snapshot.began - entry.first_seen > kLease;

  // This process has the lock, so the claim's process has exited.
  const bool had_own_folder = entry.claim.folder_lock() == own_folder_lock_;
  return is_unrenewed || had_own_folder;
}

void ClaimTable::put(const v1::NodeClaim& claim, SteadyClock::time_point seen) {
  const v1::NodeClaim* known = find(claim.instance());
  if (claim.instance() != own_instance_ &&
      (known == nullptr || known->renewed_at() < claim.renewed_at())) {
    entries_[claim.instance()] = {claim, seen};
    ++changes_;
  }
}

std::vector<v1::NodeClaim> ClaimTable::all() const {
  std::vector<v1::NodeClaim> claims;
  claims.reserve(entries_.size());
  for (const auto& [instance, entry] : entries_) {
    claims.push_back(entry.claim);
  }
  return claims;
}

const v1::NodeClaim* ClaimTable::find(std::uint64_t instance) const {
  const auto found = entries_.find(instance);
  return found == entries_.end() ? nullptr : &found->second.claim;
}

const v1::NodeClaim* ClaimTable::live_claim_on(int node_id) const {
  for (const auto& [instance, entry] : entries_) {
    if (is_live(entry.claim) && entry.claim.node_id() == node_id) {
      return &entry.claim;
    }
  }
  return nullptr;
}

std::optional<int> ClaimTable::last_node_id_of(std::string_view folder) const {
  const v1::NodeClaim* last = nullptr;
  for (const auto& [instance, entry] : entries_) {
    const v1::NodeClaim& claim = entry.claim;
    if (claim.folder() == folder && (last == nullptr || claim.renewed_at() > last->renewed_at())) {
      last = &claim;
    }
  }
  return last == nullptr ? std::nullopt : std::optional(last->node_id());
}

std::vector<int> ClaimTable::free_node_ids() const {
  std::vector<int> free;
  for (int node_id = messages::kMaxNodeId; node_id >= 0; --node_id) {
    if (live_claim_on(node_id) == nullptr) {
      free.push_back(node_id);
    }
  }
  return free;
}

}  // namespace levee::cluster
