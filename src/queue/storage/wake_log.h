#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kv/kv.h"
#include "queue/storage/records.h"

// How the servers of one database tell each other's schedulers what has changed.
//
// A server posts a notice to one of a few wake logs. It picks the log at random, so two writers
// seldom conflict. A log keeps only its last few notices, and a server that has missed one reads
// all the pointers again.
namespace levee::queue {

// A function that may have a job for a pool's workers at that time.
struct ReadyHint {
  std::string pool;
  FunctionPath path;
  Time due;
  ShardId shard = 0;

  auto fields(this auto& self) { return std::tie(self.pool, self.path, self.due, self.shard); }
};

// For the server that granted a lease, and is charging its account for it.
struct LeaseChange {
  std::uint64_t lease = 0;
  std::optional<Time> expires_at;  // None if it has ended.

  auto fields(this auto& self) { return std::tie(self.lease, self.expires_at); }
};

struct WakeNotice {
  std::uint64_t id = 0;  // Random. It picks the log, and lets the author skip its own notice.
  bool needs_rescan = false;
  std::vector<ReadyHint> hints;
  std::vector<std::string> unblocked_accounts;
  std::vector<LeaseChange> leases;
  bool has_new_defaults = false;  // A paused function may have been resumed.

  bool is_empty() const {
    return !needs_rescan && !has_new_defaults && hints.empty() && unblocked_accounts.empty() &&
           leases.empty();
  }

  auto fields(this auto& self) {
    return std::tie(self.id, self.needs_rescan, self.hints, self.unblocked_accounts, self.leases,
                    self.has_new_defaults);
  }
};

// Also changes the wake key, which is the one key that the servers watch.
void post_notice(kv::Transaction& transaction, const WakeNotice& notice);

// How many notices each wake log has had, by its key.
using WakeLogCounts = std::map<std::string, std::int64_t>;

struct WakeLogUpdate {
  kv::Value wake_value;
  WakeLogCounts counts;
  std::vector<WakeNotice> notices;
};

// Returns the notices after those that were `seen`. A reader that is new, is far behind or meets
// damage gets a notice with `needs_rescan` instead.
WakeLogUpdate read_wake_logs(kv::Reader& reader, const std::optional<WakeLogCounts>& seen);

}  // namespace levee::queue
