#include "engines/fdb/right_of_way.h"

#include <algorithm>
#include <utility>

#include "base/random.h"
#include "queue/codec.h"

namespace levee::fdb {
namespace {

using namespace std::chrono_literals;

// Above all the queue's keys.
constexpr const char* kClaimKey = "\xffway";

constexpr int kLossesBeforeClaim = 2;

// A claim lasts twice as long as the attempts that were lost. No transaction can outlive 5 seconds.
constexpr RightOfWay::Span kShortestClaim = 100ms;
constexpr RightOfWay::Span kLongestClaim = 5s;

}  // namespace

RightOfWay::Verdict RightOfWay::approach(ClientTransaction& client, Instant now) {
  const queue::Value stored = client.get(kClaimKey);
  const auto found = stored ? queue::try_decode<Claim>(*stored) : std::nullopt;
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

void RightOfWay::claim(ClientTransaction& client) {
  own_ = Claim{
      .number = random_number(),
      .lasts_ms = std::clamp(2 * longest_loss_, kShortestClaim, kLongestClaim) / 1ms,
  };
  client.write(kClaimKey, queue::encode(*own_));
}

bool RightOfWay::clear(ClientTransaction& client) const {
  if (seen_) {
    client.write(kClaimKey, std::nullopt);
  }
  return seen_.has_value();
}

void RightOfWay::note_loss(Instant now) {
  if (const std::optional<Instant> began = std::exchange(went_at_, std::nullopt)) {
    ++losses_;
    longest_loss_ = std::max(longest_loss_, now - *began);
  }
}

}  // namespace levee::fdb
