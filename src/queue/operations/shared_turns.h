#pragma once

#include <string>

#include "queue/round/round_state.h"

// How leases keep to a function's limits over all accounts, and share them fairly.
//
// While a limit has room, the function is scheduled as any other. Once it has been reached, each
// scheduler's accounts wait in a WaitingLine. The schedulers of a tier, one for each server and
// pool, take turns through the claims in the limit's record.
namespace levee::queue {

// The path whose turn it is in a line of that pool. The line must have work.
FunctionPath next_in_line(RoundState& round, WaitingLine& line, const std::string& pool);

// Whether the shared limits let the account start a job of the function now. If not, its scheduler
// has been told to choose differently. `line` is the one that chose the account, or null.
bool has_shared_turn(RoundState& round, const OpenAccount& account, const std::string& function,
                     WaitingLine* line);

// Call it when a job of a function with shared limits has started. Its slot is counted when the
// round next publishes.
void use_shared_turn(RoundState& round, const std::string& pool, const std::string& function);

}  // namespace levee::queue
