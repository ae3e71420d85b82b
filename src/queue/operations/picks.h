#pragma once

#include <optional>
#include <string>
#include <vector>

#include "queue/operations/lease.h"

// What all leases do alike, whoever has chosen their functions.
namespace levee::queue {

// A job that has left its key queue and holds its slots, but whose own record is still to be
// changed.
struct Pick {
  JobName name;
  const FunctionQueue* function = nullptr;
  std::uint64_t lease = 0;
};

struct Search {
  std::vector<Pick> picks;
  std::size_t bytes = 0;
  bool was_cut_short = false;
  std::optional<std::string> uncounted_function;  // It waits for its shared slots to be counted.
};

// Whether the reply and the transaction have room for another job, however large.
bool has_room_for_pick(RoundState& round, std::size_t reply_bytes);

// Leases the picked jobs. It may save the round.
Grant grant_picks(RoundState& round, const Search& search, Duration duration);

}  // namespace levee::queue
