#pragma once

#include <cstddef>
#include <span>

#include "queue/round/round_state.h"

namespace levee::queue {

// For about how many jobs one background step works. A small request may have to wait for one step.
inline constexpr std::size_t kBackgroundBudget = 16;

// A step of a round: fires background timers that are due, in order, until its budget is spent. It
// leaves the later ones as they are. The tasks that a fired timer has no budget for get a new one.
void fire_background_timers(RoundState& round, std::span<const TimerId> ids);

}  // namespace levee::queue
