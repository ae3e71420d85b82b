#pragma once

#include <atomic>

#include "base/clock.h"
#include "messages/snowflake.h"

namespace levee::messages {

// A node's source of IDs and versions. Thread-safe.
class Sequence {
 public:
  explicit Sequence(const Clock& clock) : clock_(clock) {}

  // A Snowflake above `floor` and above every earlier one. It carries the clock's time if it can.
  // When the clock is behind, or 4,096 are drawn in a millisecond, it runs ahead instead of
  // waiting.
  Snowflake next(int node_id, Snowflake floor);

 private:
  const Clock& clock_;
  std::atomic<Snowflake> last_ = kBeforeAll;
};

}  // namespace levee::messages
