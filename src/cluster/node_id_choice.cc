#include "cluster/node_id_choice.h"

#include "base/log.h"
#include "base/random.h"

namespace levee::cluster {

std::optional<int> NodeIdChoice::current() const {
  const int node_id = current_;
  return node_id == kNoNodeId ? std::nullopt : std::optional(node_id);
}

void NodeIdChoice::set(int node_id) {
  current_ = node_id;
  set_logged_node_id(node_id);
}

Task<Result<std::optional<int>>> NodeIdChoice::choose(bool at_random, std::stop_token stop) {
  const ClaimTable& others = lease_.others();

  if (const std::optional<int> last = current(); last && others.live_claim_on(*last) != nullptr) {
    current_ = kNoNodeId;
  }

  if (const std::optional<int> named = named_) {
    if (others.live_claim_on(*named) == nullptr) {
      co_return named;
    }

    const v1::NodeClaim holder = *others.live_claim_on(*named);
    if (LEVEE_CO_TRY(co_await lease_.is_renewed(holder, stop))) {
      co_return fail(Code::kFailedPrecondition,
                     "node ID {} is already in use by {}: give each its own --node-id, or none",
                     *named, describe_holder(holder));
    }
    co_return std::nullopt;
  }

  for (const std::optional<int> wanted : {current(), others.last_node_id_of(folder_), preferred_}) {
    if (wanted && !at_random && others.live_claim_on(*wanted) == nullptr) {
      co_return wanted;
    }
  }

  const std::vector<int> free = others.free_node_ids();
  if (free.empty()) {
    co_return fail(Code::kUnavailable, "every node ID is in use");
  }
  co_return free[at_random ? random_number() % free.size() : 0];
}

}  // namespace levee::cluster
