#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "engines/fdb/client.h"

namespace levee::fdb {

// One transaction's dealings with the key that keeps any from starving.
//
// Of two transactions that conflict, FoundationDB commits the quicker, so a large batch could lose
// to small requests for ever. One that keeps losing therefore claims this key, which every writer
// reads first, and the others wait until its commit erases the claim. Correctness never rests on
// it: a claim says for how long to wait, and is ignored after that.
class StarvationLock {
 public:
  using Instant = std::chrono::steady_clock::time_point;
  using Span = std::chrono::steady_clock::duration;

  enum class Verdict { kGo, kWait, kClaim };

  // Call it as an attempt begins.
  Verdict approach(ClientTransaction& client, Instant now);

  // These two write, and leave the commit to the caller. `clear` says whether there was a claim.
  void claim(ClientTransaction& client);
  bool clear(ClientTransaction& client) const;

  // The attempt that was last let go has ended in a conflict.
  void note_loss(Instant now);

 private:
  struct Claim {
    std::uint64_t number = 0;
    std::int64_t lasts_ms = 0;

    auto fields(this auto& self) { return std::tie(self.number, self.lasts_ms); }
    bool operator==(const Claim&) const = default;
  };

  std::optional<Claim> own_;
  std::optional<Claim> seen_;
  Instant seen_since_;

  std::optional<Instant> went_at_;
  int losses_ = 0;
  Span longest_loss_{0};
};

}  // namespace levee::fdb
