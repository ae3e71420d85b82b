#pragma once

#include <algorithm>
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

// Where a turn's IDs and versions come from.
struct VersionSource {
  Version next() { return floor = sequence.next(node_id, floor); }
  void raise_floor(Version version) { floor = std::max(floor, version); }

  Sequence& sequence;
  int node_id = 0;
  Version floor{};  // The next is above this.
};

}  // namespace levee::messages
