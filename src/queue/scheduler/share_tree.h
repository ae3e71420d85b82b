#pragma once

#include <map>
#include <string>
#include <string_view>

#include <absl/container/btree_set.h>

#include "queue/scheduler/selection.h"
#include "queue/scheduler/share_node.h"

namespace levee::queue {

// The accounts that a worker group tracks, with their environments and functions. It chooses within
// an account, and leaves the choice of the account to the group.
class ShareTree {
 public:
  ShareTree(WorkerGroup& group, const Selection& selection)
      : group_(group), selection_(selection) {}

  ShareNode& root() { return root_; }
  const ShareNode& root() const { return root_; }

  // Creates the nodes that are missing.
  ShareNode& leaf(const FunctionIndex::PathView& path);

  // How many accounts have candidates, including the parked ones.
  std::int64_t waiting_count() const { return root_.competing_count() + std::ssize(parked_); }

  // Makes the function a candidate, and returns its account, which now competes. If the account had
  // no candidates, its other ready functions are admitted too.
  ShareNode& admit(KnownFunction& function, Time now);

  // Destroys the candidate.
  void remove(Candidate& candidate, Time now);

  // Removes all the account's candidates. It keeps its debt.
  void evict(const ShareNode& account, Time now);

  // The index must have parked the account. One of its functions arrives again when that ends.
  void park(const std::string& account, Time now);

  // Evicts a parked account, all of whose functions will arrive again. False if there is none.
  bool evict_parked(Time now);

  // Gives the candidate its function's `waiting_since`.
  void update_age(Candidate& candidate);

  // These need an account that has candidates.
  FunctionPath next_of(ShareNode& account, Time now);
  const KnownAccount& known_account(const ShareNode& account);

 private:
  struct Age {
    const ShareNode* account = nullptr;
    Time waiting_since;
    std::string_view environment;
    std::string_view function;

    auto operator<=>(const Age&) const = default;
  };

  static Age age_of(const Candidate& candidate);

  void add(KnownFunction& function, Time now);
  void erase(Candidate& candidate, Time now);
  Candidate& any_of(const ShareNode& account);
  const Candidate& oldest_of(const ShareNode& account);

  WorkerGroup& group_;
  const Selection& selection_;
  ShareNode root_;
  std::map<Age, Candidate> candidates_;
  absl::btree_set<std::string> parked_;
};

}  // namespace levee::queue
