#include "engines/fdb/starvation_lock.h"

#include <algorithm>
#include <utility>

#include "base/random.h"
#include "kv/codec.h"

namespace levee::fdb {
namespace {

using namespace std::chrono_literals;

// Above all the queue's keys.
constexpr const char* kClaimKey = "\xffway";

constexpr int kLossesBeforeClaim = 2;

// A claim lasts twice as long as the attempts that were lost. No transaction can outlive 5 seconds.
constexpr StarvationLock::Span kShortestClaim = 100ms;
constexpr StarvationLock::Span kLongestClaim = 5s;

}  // namespace

StarvationLock::Verdict StarvationLock::approach(ClientTransaction& client, Instant now) {
  const kv::Value stored = client.get(kClaimKey);
  const auto found = stored ? kv::try_decode<Claim>(*stored) : std::nullopt;
  if (std::exchange(seen_, found) != found) {
    seen_since_ = now;
  }

  const bool is_own = found && found == own_;
  if (found && !is_own && now - seen_since_ < std::chrono::milliseconds(found->lasts_ms)) {
    return Verdict::kWait;
  }
  if (!is_own && losses_ >= kLossesBeforeClaim) {
    return Verdict::kClaim;
  }

  went_at_ = now;
  return Verdict::kGo;
}

void StarvationLock::claim(ClientTransaction& client) {
  own_ = Claim{
      .number = random_number(),
      .lasts_ms = std::clamp(2 * longest_loss_, kShortestClaim, kLongestClaim) / 1ms,
  };
  client.write(kClaimKey, kv::encode(*own_));
}

bool StarvationLock::clear(ClientTransaction& client) const {
  if (seen_) {
    client.write(kClaimKey, std::nullopt);
  }
  return seen_.has_value();
}

void StarvationLock::note_loss(Instant now) {
  if (const std::optional<Instant> began = std::exchange(went_at_, std::nullopt)) {
    ++losses_;
    longest_loss_ = std::max(longest_loss_, now - *began);
  }
}

}  // namespace levee::fdb
