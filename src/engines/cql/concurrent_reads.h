#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "engines/cql/session.h"

namespace levee::cql {

// ScyllaDB refuses an IN of more than 100 keys.
inline constexpr std::size_t kKeysPerLookup = 100;

// Runs SELECTs of the same columns, and returns all their rows, in any order.
Task<Result<Rows>> read_concurrently(Session& session, std::vector<BoundStatement> statements,
                                     std::size_t max_concurrent);

// One entry for each key, in order: what was found under it, or nothing.
template <class Key, class Value>
std::vector<std::optional<Value>> in_order_of(std::span<const Key> keys,
                                              const std::map<Key, Value>& found) {
  std::vector<std::optional<Value>> values;
  values.reserve(keys.size());
  for (const Key& key : keys) {
    const auto entry = found.find(key);
    values.push_back(entry == found.end() ? std::nullopt : std::optional(entry->second));
  }
  return values;
}

}  // namespace levee::cql
