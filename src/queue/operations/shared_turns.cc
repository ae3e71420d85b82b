#include "queue/operations/shared_turns.h"

#include <algorithm>
#include <functional>

#include "queue/storage/account_claims.h"

namespace levee::queue {
namespace {

// Accounts wait in lines for up to this long after the limit was last reached.
constexpr Duration kLineLifetime = std::chrono::minutes(1);

// A line that is held looks again after this long, in case it has lost its claim, and so gets no
// notice.
constexpr Duration kLongestHold = std::chrono::seconds(1);

// Keeps the limit's record small. Further accounts wait for a place.
constexpr std::size_t kMaxAccountClaims = 256;

// Fractions of a lap don't add up exactly.
constexpr double kLapTolerance = 1e-9;

bool is_own_claim(const RoundState& round, const std::string& pool, const LimitClaim& claim) {
  return claim.pool == pool && round.schedules(claim.shard);
}

// The oldest of the wanted claims with the least level, or null.
const LimitClaim* least_claim(const SharedLimitRecord& record, const auto& is_wanted) {
  const LimitClaim* least = nullptr;
  for (const LimitClaim& claim : record.claims) {
    if (is_wanted(claim) && (least == nullptr || claim.level < least->level)) {
      least = &claim;
    }
  }
  return least;
}

// The other scheduler's claim with the least level, or null.
const LimitClaim* first_rival(const RoundState& round, const std::string& pool,
                              const SharedLimitRecord& record) {
  return least_claim(record, [&](const LimitClaim& claim) {
    return !is_account_claim(claim) && !is_own_claim(round, pool, claim);
  });
}

// The account's claim that has waited out its laps, and so goes before every line. Null if none
// has.
const LimitClaim* due_account_claim(const SharedLimitRecord& record) {
  const LimitClaim* const first = least_claim(record, is_account_claim);
  return first != nullptr && first->level < kLapTolerance ? first : nullptr;
}

// The claim that goes first, or null.
const LimitClaim* first_claim(const SharedLimitRecord& record) {
  if (const LimitClaim* const due = due_account_claim(record)) {
    return due;
  }
  const LimitClaim* const of_line = least_claim(record, std::not_fn(is_account_claim));
  return of_line != nullptr ? of_line : least_claim(record, is_account_claim);
}

void count_laps(SharedLimitRecord& record, double laps) {
  for (LimitClaim& claim : record.claims) {
    if (is_account_claim(claim)) {
      claim.level -= laps;
    }
  }
}

// An account that holds its part of the slots stakes no claim, and gets only what nobody claims.
// Otherwise its slow jobs would come to hold them all.
bool needs_claim(const SharedLimitRecord& record, const FunctionDefaults& defaults,
                 const Claimant& claimant) {
  if (record.claims.size() >= kMaxAccountClaims ||
      std::ranges::any_of(record.claims, std::bind_front(is_claim_of, claimant.account))) {
    return false;
  }

  const std::optional<std::int64_t>& slots = defaults.shared_limits.concurrency;
  const double part =
      claimant.weight / (claimant.weight + static_cast<double>(record.claims.size()));
  return !slots || static_cast<double>(claimant.slots) < part * static_cast<double>(*slots);
}

// Until when the room is kept for the rival. None if that has left it unused for too long, and its
// claim has been dropped.
std::optional<Time> defer_to(const LimitClaim& rival,
                             std::optional<WaitingLine::Deferral>& deferral,
                             SharedLimitRecord& record, Time now) {
  if (!deferral || deferral->claim != rival) {
    deferral = WaitingLine::Deferral{rival, now};
  }
  if (std::chrono::abs(now - deferral->since) < kClaimPatience) {
    return deferral->since + kClaimPatience;
  }
  std::erase(record.claims, deferral->claim);
  return std::nullopt;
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

// For a limit that has room: until when that is kept for other claims. It drops the claims that
// have left it unused for too long.
Time reserved_until(const RoundState& round, const std::string& pool, double own_level,
                    WaitingLine& line, SharedLimitRecord& record) {
  while (true) {
    const LimitClaim* rival = due_account_claim(record);
    if (rival == nullptr) {
      rival = first_rival(round, pool, record);
      if (rival == nullptr || rival->level >= own_level) {
        break;
      }
    }
    if (const std::optional<Time> until = defer_to(*rival, line.deferral, record, round.now())) {
      return *until;
    }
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

// Takes a token for a job that has started, and tells the remaining claims when there is room.
void note_shared_start(RoundState& round, const std::string& function, SharedLimitRecord& record) {
  if (const std::optional<RateLimit>& rate = round.defaults(function).shared_limits.rate) {
    record.token_bucket.take(*rate, round.now());
  }
  if (!record.claims.empty()) {
    round.announce_shared_limit(function);
  }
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

void use_shared_turn(RoundState& round, const std::string& pool, const std::string& function,
                     const WaitingLine* line) {
  SharedLimitRecord& record = round.shared_limits().open(function);
  std::erase_if(record.claims,
                [&](const LimitClaim& claim) { return is_own_claim(round, pool, claim); });

  // In a lap, each account of each line starts a job. The other lines are taken to be as long.
  if (line != nullptr) {
    const auto lines = 1 + std::ranges::count_if(record.claims, std::not_fn(is_account_claim));
    const std::size_t accounts = std::max<std::size_t>(line->group.tracked_accounts(), 1);
    count_laps(record, 1 / (static_cast<double>(lines) * static_cast<double>(accounts)));
  }
  note_shared_start(round, function, record);
}

bool has_account_turn(RoundState& round, const Claimant& claimant, const std::string& function,
                      std::optional<WaitingLine::Deferral>& deferral) {
  const Time now = round.now();
  const FunctionDefaults& defaults = round.defaults(function);
  SharedLimitRecord& record = round.shared_limits().open(function);
  const Time ready_at = next_shared_start(record, defaults);

  if (!is_contended(record, ready_at, now)) {
    record.claims.clear();
  } else if (needs_claim(record, defaults, claimant)) {
    record.claims.push_back(account_claim(claimant.account, 1 / claimant.weight));
  }

  while (ready_at <= now) {
    const LimitClaim* const first = first_claim(record);
    if (first == nullptr || is_claim_of(claimant.account, *first)) {
      break;
    }
    if (defer_to(*first, deferral, record, now)) {
      return false;
    }
  }

  deferral.reset();
  return ready_at <= now;
}

void use_account_turn(RoundState& round, const std::string& account, const std::string& function) {
  SharedLimitRecord& record = round.shared_limits().open(function);
  const auto own = std::ranges::find_if(record.claims, std::bind_front(is_claim_of, account));
  if (own != record.claims.end()) {
    // If no line waited, its laps have passed at once, and so they have for the other accounts.
    const double laps = std::max(own->level, 0.0);
    record.claims.erase(own);
    count_laps(record, laps);
  }
  note_shared_start(round, function, record);
}

bool is_account_turn_worth_trying(const SharedLimitRecord& record, const FunctionDefaults& defaults,
                                  const Claimant& claimant, Time now) {
  const bool is_uncounted = defaults.shared_limits.concurrency && !is_counted(record, defaults);
  return next_shared_start(record, defaults) <= now || is_uncounted ||
         needs_claim(record, defaults, claimant) || now - record.reached_at > kLineLifetime / 2;
}

}  // namespace levee::queue
