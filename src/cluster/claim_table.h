#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "levee/v1/ring_notes.pb.h"

namespace levee::cluster {

// Leases are timed by a clock that can't step, which the injected one isn't.
using SteadyClock = std::chrono::steady_clock;

// A claim is a node's lease on a node ID. It is valid for this long from the moment that its holder
// began to write it.
inline constexpr Duration kLease = std::chrono::seconds(4);

// Whether the claim's process may still be acting on it.
bool is_live(const v1::NodeClaim& claim);

// Names the claim's process, for an error message.
std::string describe_holder(const v1::NodeClaim& claim);

// The other processes' claims, as this one has read them. It does no I/O, and never compares
// two machines' clocks.
class ClaimTable {
 public:
  // One read of all the claims.
  struct Snapshot {
    std::vector<v1::NodeClaim> claims;
    SteadyClock::time_point began;
    SteadyClock::time_point ended;
  };

  explicit ClaimTable(const v1::NodeClaim& own)
      : own_instance_(own.instance()), own_folder_lock_(own.folder_lock()) {}

  // Gives the live claims that have certainly expired. They count as live until they are `put` back
  // as lapsed.
  std::vector<v1::NodeClaim> update(const Snapshot& snapshot);

  void put(const v1::NodeClaim& claim, SteadyClock::time_point seen = {});

  std::vector<v1::NodeClaim> all() const;

  // Rises whenever a claim is new or has changed.
  std::uint64_t changes() const { return changes_; }

  const v1::NodeClaim* find(std::uint64_t instance) const;
  const v1::NodeClaim* live_claim_on(int node_id) const;

  // The node ID that a process last had with this data folder.
  std::optional<int> last_node_id_of(std::string_view folder) const;

  // The IDs without a live claim, highest first, since people who name IDs count from 0.
  std::vector<int> free_node_ids() const;

 private:
  struct Entry {
    v1::NodeClaim claim;
    SteadyClock::time_point first_seen;  // When this version of it was first read.
  };

  bool has_expired(const Entry& entry, const Snapshot& snapshot) const;

  const std::uint64_t own_instance_;
  const std::string own_folder_lock_;
  std::map<std::uint64_t, Entry> entries_;
  std::uint64_t changes_ = 0;
};

}  // namespace levee::cluster
