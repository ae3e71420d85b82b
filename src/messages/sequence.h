#pragma once

#include <atomic>

#include "base/clock.h"
#include "messages/snowflake.h"

namespace levee::messages {

// A node's source of IDs and versions. Thread-safe.
class Sequence {
 public:
  Sequence(const Clock& clock, int node_id) : clock_(clock), node_id_(node_id) {}

  // A Snowflake above `floor` and above every earlier one. It carries the clock's time if it can.
  // When the clock is behind, or 4,096 are drawn in a millisecond, it runs ahead instead of
  // waiting.
  Snowflake next(Snowflake floor);

 private:
  Snowflake first_own_above(Snowflake floor) const;

  const Clock& clock_;
  const std::int64_t node_id_;
  std::atomic<Snowflake> last_ = kBeforeAll;
};

}  // namespace levee::messages
