#pragma once

#include "queue/merge/merge_steps.h"

// The receiver's side of a merge.
namespace levee::queue {

// For a batch from outside: gives each job its account, and checks it as an enqueue would.
Result<> validate_received(MergeBatch& batch);

// A step of a round: adds the batch's jobs and schedules in the state that they had, unless an
// earlier try has. A schedule that this queue has under the same ID stays as it is.
void adopt(RoundState& round, const MergeBatch& batch);

}  // namespace levee::queue
