#pragma once

#include "migration/context.h"

// Making the other store the truth: a cutover, or a rollback.
//
// Nodes learn of a change at different moments, so it is made in three steps, and any two
// neighbours among the four states can be in force at once:
//
//   old is the truth  ->  old, and writes need both  ->  new, and writes need both  ->  new
namespace levee::migration {

// Refuses while the stores are known to differ. After a failure, call `leave_switch`.
Task<Result<>> switch_truth(const Context& context, std::stop_token stop);

// If writes need both stores, ends that, on whichever side the truth now is.
Task<Result<>> leave_switch(const Context& context, std::stop_token stop);

}  // namespace levee::migration
