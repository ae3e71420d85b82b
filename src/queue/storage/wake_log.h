#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kv/kv.h"
#include "queue/job.h"

// How the servers of one database tell each other's scanners what has changed.
//
// A notice goes on one of a few numbered boards, at random, so two writers seldom conflict. A board
// keeps its last few notices, and whoever has missed one reads all the pointers again.
namespace levee::queue {

// A function that may have a job for a pool's workers at that time.
struct ReadyHint {
  std::string pool;
  FunctionPath path;
  Time due;

  auto fields(this auto& self) { return std::tie(self.pool, self.path, self.due); }
};

// For the server that granted a lease, and is charging its account for it.
struct LeaseChange {
  std::uint64_t lease = 0;
  std::optional<Time> expires_at;  // None if it has ended.

  auto fields(this auto& self) { return std::tie(self.lease, self.expires_at); }
};

struct WakeNotice {
  std::uint64_t id = 0;  // Random. It picks the board, and lets the author skip its own.
  bool needs_rescan = false;
  std::vector<ReadyHint> hints;
  std::vector<std::string> unblocked_accounts;
  std::vector<LeaseChange> leases;

  bool is_empty() const {
    return !needs_rescan && hints.empty() && unblocked_accounts.empty() && leases.empty();
  }

  auto fields(this auto& self) {
    return std::tie(self.id, self.needs_rescan, self.hints, self.unblocked_accounts,
                    self.leases);
  }
};

// Also rings the bell: the one key that the servers watch.
void post_notice(kv::Transaction& transaction, const WakeNotice& notice);

// How many notices each board has had, by its key.
using WakeLogCounts = std::map<std::string, std::int64_t>;

struct WakeLogUpdate {
  kv::Value wake_value;
  WakeLogCounts counts;
  std::vector<WakeNotice> notices;
};

// The notices after those that were `seen`. For a reader that is new or far behind, or meets
// damage, that is a notice which concerns all.
WakeLogUpdate read_wake_logs(kv::Reader& reader, const std::optional<WakeLogCounts>& seen);

}  // namespace levee::queue
