#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "base/coalescer.h"
#include "cluster/membership.h"
#include "levee/v1/search_peers.pb.h"
#include "search/indexer/indexer.h"

namespace levee::cluster {

// The indexers of all members, as one. Each indexes the channels that its node owns, so an account
// is covered only if all of them say so, name the same index, and agree on who the owners are.
// While the store isn't shared, this node's indexer answers alone. Any loop may call it.
class RingIndexer final : public search::Coverage {
 public:
  // `has_shared_index` says whether other nodes can reach the index that `own` writes to.
  RingIndexer(search::Indexer& own, bool has_shared_index, Membership& membership, Loops& loops,
              Clock& clock);

  // Call it once this node may write to its channels, and again after each change of their owners.
  // In between, this node covers nothing.
  void on_new_owners();

  Task<std::optional<search::IndexId>> cover(std::string_view account) override;

  // Takes Indexer::erase a step further, on one member after another, and gives true after the
  // last. `cursor` is empty at first, and means the same on every node.
  Task<Result<bool>> erase(const messages::Erasure& erasure, std::string& cursor);

  // This node's own part in those two, for the member that asks.
  Task<v1::CoverAccountResponse> cover_here(std::string_view account);
  Task<Result<bool>> erase_here(const messages::Erasure& erasure) { return own_.erase(erasure); }

 private:
  using Answer = std::optional<search::IndexId>;

  // One division of the channels among nodes.
  struct Owners {
    std::vector<int> node_ids;
    std::stop_token changed;
  };

  // One loop's recent answers, which all expire together.
  struct Cache {
    explicit Cache(Clock& clock) : surveys(clock) {}

    absl::flat_hash_map<std::string, Answer> answers;
    SteadyClock::time_point expires_at;
    Coalescer<Answer> surveys;
  };

  Task<Answer> cover_in_ring(std::string account);
  Task<Answer> cached_or_surveyed(Cache& cache, const std::string& account);
  Task<Answer> survey(const std::string& account);
  Task<v1::CoverAccountResponse> cover_on(const Member& member,
                                          const v1::CoverAccountRequest& request);
  Task<Result<bool>> erase_on(const Member& member, const messages::Erasure& erasure);

  search::Indexer& own_;
  const bool has_shared_index_;
  Membership& membership_;
  std::vector<std::unique_ptr<Cache>> caches_;

  // The owners that the indexer was last told of. Null until then.
  std::atomic<std::shared_ptr<const Owners>> owners_;
};

}  // namespace levee::cluster
