#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "engines/cql/session.h"
#include "engines/cql/side_format.h"
#include "messages/store.h"

namespace levee::cql {

// Reads a range of a SpreadList in the order of its keys, by merging its partitions.
class SpreadReader {
 public:
  // The most rows that one round trip asks for. With a LIMIT that fits one of the session's pages,
  // Cassandra reads the partitions of an IN concurrently.
  static constexpr std::size_t kMaxRows = 4096;

  struct Range {
    std::string from;  // As in SideQuery.
    std::string to;
    messages::Order order = messages::Order::kOldestFirst;
  };

  struct Entry {
    std::string key;
    std::string cell;  // Empty for a null.
  };

  SpreadReader(Session& session, SpreadList list, Range range);

  // Makes one round trip, for about `wanted` entries from the start of the range, with the cell
  // that `selector` names. Returns none only if the range is empty.
  Task<Result<std::vector<Entry>>> peek(std::size_t wanted, std::string_view selector = "value");

  // Takes the keys up to this one out of the range. It must be of the last `peek`.
  void advance_past(std::string_view key);

  // Whether the range is known to hold nothing further.
  bool is_exhausted() const { return is_exhausted_; }

 private:
  Task<Result<Rows>> select(std::size_t rows_each, std::string_view selector);
  bool is_ascending() const { return range_.order == messages::Order::kOldestFirst; }

  Session& session_;
  const SpreadList list_;
  Range range_;

  std::optional<std::string> last_key_;  // Set if the last `peek` reached the end of the range.
  bool is_exhausted_ = false;
};

}  // namespace levee::cql
