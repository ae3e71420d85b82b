#include "engines/fdb/starvation_lock.h"

#include <algorithm>
#include <utility>

#include "base/random.h"
#include "kv/codec.h"

namespace levee::fdb {
namespace {

using namespace std::chrono_literals;

// Sorts after all of the queue's keys.
constexpr const char* kClaimKey = "\xfflock";

constexpr int kConflictsBeforeClaim = 2;

// A claim lasts twice as long as the longest attempt that conflicted, within these bounds. No
// transaction can run for more than 5 seconds.
constexpr StarvationLock::Elapsed kShortestClaim = 100ms;
constexpr StarvationLock::Elapsed kLongestClaim = 5s;

}  // namespace

StarvationLock::Action StarvationLock::check(ClientTransaction& client, Instant now) {
  const kv::Value stored = client.get(kClaimKey);
  const auto found = stored ? kv::try_decode<Claim>(*stored) : std::nullopt;
  if (std::exchange(seen_, found) != found) {
    seen_since_ = now;
  }

  const bool is_own = found && found == own_;
  if (found && !is_own && now - seen_since_ < std::chrono::milliseconds(found->duration_ms)) {
    return Action::kWait;
  }
  if (!is_own && conflicts_ >= kConflictsBeforeClaim) {
    return Action::kClaim;
  }

  attempt_began_at_ = now;
  return Action::kProceed;
}

void StarvationLock::claim(ClientTransaction& client) {
  own_ = Claim{
      .id = random_number(),
      .duration_ms = std::clamp(2 * longest_attempt_, kShortestClaim, kLongestClaim) / 1ms,
  };
  client.write(kClaimKey, kv::encode(*own_));
}

bool StarvationLock::clear(ClientTransaction& client) const {
  if (seen_) {
    client.write(kClaimKey, std::nullopt);
  }
  return seen_.has_value();
}

void StarvationLock::record_conflict(Instant now) {
  if (const std::optional<Instant> began = std::exchange(attempt_began_at_, std::nullopt)) {
    ++conflicts_;
    longest_attempt_ = std::max(longest_attempt_, now - *began);
  }
}

}  // namespace levee::fdb
