#pragma once

#include "migration/context.h"

// Making the other store the primary: a cutover, or a rollback.
//
// Nodes learn of a change at different moments, so it is made in three steps, and any two adjacent
// states of these four can be in force at once:
//
//   old is the primary  ->  old, and writes need both  ->  new, and writes need both  ->  new
namespace levee::migration {

// Refuses while the stores are known to differ. After a failure, call `leave_switch`.
Task<Result<>> switch_primary(const Context& context, std::stop_token stop);

// If writes need both stores, this ends that state, whichever store is now the primary.
Task<Result<>> leave_switch(const Context& context, std::stop_token stop);

}  // namespace levee::migration
