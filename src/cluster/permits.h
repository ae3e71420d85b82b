#pragma once

#include <deque>
#include <memory>

#include "base/clock.h"
#include "cluster/claim_table.h"
#include "messages/ownership.h"

namespace levee::cluster {

// Issues this node's write permits, and knows which are still in use. All the writes that begin
// under one View share one permit. It belongs to the ring's loop.
class Permits {
 public:
  explicit Permits(Clock& clock) : clock_(clock) {}

  // Replaces the current permit. The result can be locked until the permit is replaced and unused.
  std::weak_ptr<const messages::WritePermit> issue(messages::WritePermit permit);
  void withdraw() { current_.reset(); }

  // When the oldest permit that is current or in use was issued. Without one, now.
  Time oldest_issued_at();

  // Waits until the permits that have been replaced so far are out of use. Gives false at
  // `deadline`.
  Task<bool> drain(SteadyClock::time_point deadline);

 private:
  Clock& clock_;
  messages::WritePermitPtr current_;
  std::deque<std::weak_ptr<const messages::WritePermit>> issued_;
};

}  // namespace levee::cluster
