#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "engines/fdb/client.h"

namespace levee::fdb {

// One transaction's use of an advisory lock that keeps slow transactions from starving.
//
// Of two transactions that conflict, FoundationDB commits the quicker, so a large batch could lose
// to small requests for ever. A transaction that keeps losing therefore writes a claim to the
// lock's key. Every writer reads that key first, and the others wait until the holder's commit
// erases the claim. Correctness never depends on the lock: a claim says how long to wait for it,
// and is ignored after that.
class StarvationLock {
 public:
  using Instant = std::chrono::steady_clock::time_point;
  using Elapsed = std::chrono::steady_clock::duration;

  enum class Action { kProceed, kWait, kClaim };

  // Reads the lock, and says what the caller must do. Call it at the start of each attempt.
  Action check(ClientTransaction& client, Instant now);

  // These two write, and leave the commit to the caller. `clear` returns whether there was a claim.
  void claim(ClientTransaction& client);
  bool clear(ClientTransaction& client) const;

  // Records that the last attempt that was allowed to proceed has ended in a conflict.
  void record_conflict(Instant now);

 private:
  struct Claim {
    std::uint64_t id = 0;
    std::int64_t duration_ms = 0;

    auto fields(this auto& self) { return std::tie(self.id, self.duration_ms); }
    bool operator==(const Claim&) const = default;
  };

  std::optional<Claim> own_;
  std::optional<Claim> seen_;
  Instant seen_since_;

  std::optional<Instant> attempt_began_at_;
  int conflicts_ = 0;
  Elapsed longest_attempt_{0};
};

}  // namespace levee::fdb
