#include "queue/operations/shared_turns.h"

#include <algorithm>

namespace levee::queue {
namespace {

// Accounts wait in lines for up to this long after the limit was last reached.
constexpr Duration kLineLifetime = std::chrono::minutes(1);

// A line that is held looks again after this long, in case it has lost its claim, and so gets no
// notice.
constexpr Duration kLongestHold = std::chrono::seconds(1);

// How long room is kept for the claim that goes first. Its worker or its server may have gone.
constexpr Duration kClaimPatience = std::chrono::milliseconds(250);

bool is_own_claim(const RoundState& round, const std::string& pool, const LimitClaim& claim) {
  return claim.pool == pool && round.schedules(claim.shard);
}

// The other scheduler's claim with the least level, or null.
const LimitClaim* first_rival(const RoundState& round, const std::string& pool,
                              const SharedLimitRecord& record) {
  const LimitClaim* first = nullptr;
  for (const LimitClaim& claim : record.claims) {
    if (!is_own_claim(round, pool, claim) && (first == nullptr || claim.level < first->level)) {
      first = &claim;
    }
  }
  return first;
}

// Returns the level of the line's claim. That never rises while the claim lasts, so that two
// schedulers can't each wait for the other.
double stake_claim(const RoundState& round, const OpenAccount& account, WaitingLine& line,
                   SharedLimitRecord& record) {
  const double level = line.group.level(round.now()).level;
  const auto own = std::ranges::find_if(record.claims, [&](const LimitClaim& claim) {
    return is_own_claim(round, account.pool, claim);
  });
  if (own != record.claims.end()) {
    own->level = std::min(own->level, level);
    return own->level;
  }

  record.claims.push_back({account.pool, account.record.shard, level});
  record.highest_level = std::max(record.highest_level, level);
  return level;
}

// For a limit that has room: until when that is kept for other schedulers. It drops the claims that
// have left it unused for too long.
Time reserved_until(const RoundState& round, const std::string& pool, double own_level,
                    WaitingLine& line, SharedLimitRecord& record) {
  while (const LimitClaim* const rival = first_rival(round, pool, record)) {
    if (rival->level >= own_level) {
      break;
    }

    if (!line.deferral || line.deferral->claim != *rival) {
      line.deferral = WaitingLine::Deferral{*rival, round.now()};
    }
    if (std::chrono::abs(round.now() - line.deferral->since) < kClaimPatience) {
      return line.deferral->since + kClaimPatience;
    }
    std::erase(record.claims, line.deferral->claim);
  }

  line.deferral.reset();
  return round.now();
}

// Stores the token that this server's clock says is back, so that a server whose clock is behind
// can use it too.
void offer_token(RoundState& round, const std::string& function, TokenBucket& bucket) {
  const std::optional<RateLimit>& rate = round.defaults(function).shared_limits.rate;
  if (!rate || bucket.ready_at(*rate) == Time()) {
    return;
  }

  // Taking a token refills the bucket first.
  bucket.take(*rate, round.now());
  bucket.spent -= 1;
  round.announce_shared_limit(function);
}

// Whether accounts must wait in lines. It seldom writes, so that a full limit is cheap to meet.
bool is_contended(SharedLimitRecord& record, Time ready_at, Time now) {
  if (ready_at > now && now - record.reached_at > kLineLifetime / 2) {
    record.reached_at = now;
  }
  return now - record.reached_at < kLineLifetime;
}

}  // namespace

// Newcomers start level with the account that is next in any line, or else with no debt to anyone.
FunctionPath next_in_line(RoundState& round, WaitingLine& line, const std::string& pool) {
  const SharedLimitRecord& record = round.shared_limits().open(line.list->name);

  std::optional<double> level;
  if (const LimitClaim* const rival = first_rival(round, pool, record)) {
    level = rival->level;
  } else if (const GroupLevel own = line.group.level(round.now()); !own.has_ranked_work) {
    level = std::max(own.level, record.highest_level);
  }

  line.group.set_pool_level(level);
  return line.group.next(round.now());
}

bool has_shared_turn(RoundState& round, const OpenAccount& account, const std::string& function,
                     WaitingLine* line) {
  const Time now = round.now();
  const FunctionDefaults& defaults = round.defaults(function);
  SharedLimitRecord& record = round.shared_limits().open(function);
  Time ready_at = next_shared_start(record, defaults);
  if (!defaults.has_shared_limits() || !is_contended(record, ready_at, now)) {
    record.claims.clear();
    if (line != nullptr) {
      account.scheduler.close_line(function, now);
    }
    return line == nullptr;
  }
  if (line == nullptr) {
    account.scheduler.open_line(function, now);
    return false;
  }

  const double level = stake_claim(round, account, *line, record);
  if (ready_at > now) {
    line->deferral.reset();
  } else {
    ready_at = reserved_until(round, account.pool, level, *line, record);
    if (ready_at > now) {
      offer_token(round, function, record.token_bucket);
    }
  }

  if (ready_at > now) {
    const Time held_until = std::min(ready_at, now + kLongestHold);
    account.scheduler.update(path_of_line(function), {held_until, held_until}, now);
  }
  return ready_at <= now;
}

void use_shared_turn(RoundState& round, const std::string& pool, const std::string& function) {
  SharedLimitRecord& record = round.shared_limits().open(function);
  if (const std::optional<RateLimit>& rate = round.defaults(function).shared_limits.rate) {
    record.token_bucket.take(*rate, round.now());
  }

  std::erase_if(record.claims,
                [&](const LimitClaim& claim) { return is_own_claim(round, pool, claim); });
  if (!record.claims.empty()) {
    round.announce_shared_limit(function);
  }
}

}  // namespace levee::queue
