#include "messages/sequence.h"

#include <algorithm>

namespace levee::messages {

Snowflake Sequence::next(Snowflake floor) {
  floor = std::max(floor, predecessor(first_id_at(clock_.now())));

  Snowflake last = last_.load();
  Snowflake drawn{};
  do {
    drawn = first_own_above(std::max(floor, last));
  } while (!last_.compare_exchange_weak(last, drawn));
  return drawn;
}

Snowflake Sequence::first_own_above(Snowflake floor) const {
  const std::int64_t first = number(first_id_at(time_of(floor))) | (node_id_ << kCounterBits);
  const std::int64_t last = first | ((1 << kCounterBits) - 1);

  if (number(floor) >= last) {
    return Snowflake{first + (1 << kTimeShift)};
  }
  return Snowflake{std::max(first, number(floor) + 1)};
}

}  // namespace levee::messages
