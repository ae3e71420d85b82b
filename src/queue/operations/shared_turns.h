#pragma once

#include <optional>
#include <string>

#include "queue/round/round_state.h"

// How leases keep to a function's limits over all accounts, and share them fairly.
//
// While a limit has room, the function is scheduled as any other. Once it has been reached, each
// scheduler's accounts wait in a WaitingLine. The schedulers of a tier, one for each server and
// pool, take turns through the claims in the limit's record. An account's own workers are in
// no line, so such an account has a claim to itself, and gets a turn for each lap of the others.
namespace levee::queue {

// How long room is kept for the claim that goes first. Its worker or its server may have gone.
inline constexpr Duration kClaimPatience = std::chrono::milliseconds(250);

// The path whose turn it is in a line of that pool. The line must have work.
FunctionPath next_in_line(RoundState& round, WaitingLine& line, const std::string& pool);

// Whether the shared limits let the account start a job of the function now. If not, its scheduler
// has been told to choose differently. `line` is the one that chose the account, or null.
bool has_shared_turn(RoundState& round, const OpenAccount& account, const std::string& function,
                     WaitingLine* line);

// Call it when a job of a function with shared limits has started. Its slot is counted when the
// round next publishes.
void use_shared_turn(RoundState& round, const std::string& pool, const std::string& function,
                     const WaitingLine* line);

// An account whose own worker asks for a function with shared limits.
struct Claimant {
  std::string account;
  double weight = kDefaultWeight;
  std::int64_t slots = 0;  // Those that the path holds.
};

// `has_shared_turn` for such a worker, which keeps `deferral` between its tries. That is set while
// the limit has room that is kept for another claim.
bool has_account_turn(RoundState& round, const Claimant& claimant, const std::string& function,
                      std::optional<WaitingLine::Deferral>& deferral);

// `use_shared_turn` for such a worker.
void use_account_turn(RoundState& round, const std::string& account, const std::string& function);

// Whether a step could do anything for the claimant: start a job, stake a claim, or count slots.
bool is_account_turn_worth_trying(const SharedLimitRecord& record, const FunctionDefaults& defaults,
                                  const Claimant& claimant, Time now);

}  // namespace levee::queue
