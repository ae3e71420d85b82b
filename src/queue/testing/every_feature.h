#pragma once

#include "queue/testing/harness.h"

namespace levee::queue {

// The result and the progress below. It is large enough to be stored in chunks.
inline const std::string kLargePart(70'000, '7');

// Gives the account "x" a `max_backlog`, the schedule "rare", which runs every 100 days, and these:
//
//   "done"        has completed, with a result
//   "running"     is leased for a minute, with progress, in the only slot of the function "vendor"
//   "child"       waits for "running"
//   "grandchild"  waits for "child" and "done"
//   "event"       is due in 10 seconds, and "later event" was debounced into it, with the payload 2
//   "expiring"    is due in 10 seconds, and expires in 30 days
//
// No other job may be ready. Returns the lease of "running".
Job fill_with_every_feature(QueueHarness& queue, Service& service);

// A job that is debounced into "event".
NewJob debounced_event(std::string id, std::string payload);

}  // namespace levee::queue
