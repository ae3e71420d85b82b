#pragma once

#include <string>

#include "queue/round/round_state.h"

// Slots aren't counted for a function that has no shared concurrency. So when it gets one, each
// tier must count the leases that it already has.
namespace levee::queue {

// Whether no job of the function can start until that count is complete.
bool needs_shared_count(RoundState& round, const std::string& function);

// Does a bounded piece of that count, unless it is complete. Returns whether it is complete now. It
// saves the round. For a limit that has been cleared, it erases the records instead.
bool continue_shared_count(RoundState& round, const std::string& function);

// Erases a shared limit's record or a slot record that is damaged, and has the count begin again.
// Returns false for any other key.
bool restart_shared_count(RoundState& round, const std::string& damaged_key);

// Has every count begin again. Call it at the end of an account's repair, which frees no slots.
void restart_shared_counts(RoundState& round);

}  // namespace levee::queue
