#include "messages/sequence.h"

#include <algorithm>

namespace levee::messages {
namespace {

Snowflake first_of_node_above(std::int64_t node_id, Snowflake floor) {
  const std::int64_t first = number(first_id_at(time_of(floor))) | (node_id << kCounterBits);
  const std::int64_t last = first | ((1 << kCounterBits) - 1);

  if (number(floor) >= last) {
    return Snowflake{first + (1 << kTimeShift)};
  }
  return Snowflake{std::max(first, number(floor) + 1)};
}

}  // namespace

Snowflake Sequence::next(int node_id, Snowflake floor) {
  floor = std::max(floor, predecessor(first_id_at(clock_.now())));

  Snowflake last = last_.load();
  Snowflake drawn{};
  do {
    drawn = first_of_node_above(node_id, std::max(floor, last));
  } while (!last_.compare_exchange_weak(last, drawn));
  return drawn;
}

}  // namespace levee::messages
