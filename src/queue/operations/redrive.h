#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "queue/operations/inspection.h"
#include "queue/round/round_state.h"

namespace levee::queue {

// How far a redrive has come. It takes many transactions, so that a large one delays no other
// request.
struct RedriveProgress {
  std::int64_t revived = 0;  // In a dry run, those that would be.
  bool is_done = false;

  std::size_t ids_seen = 0;

  // The rest of the dead index. It ends at the time when the redrive began, so a job that dies
  // again stays dead.
  std::optional<kv::KeyRange> unread;
};

// A step of a round: revives the next few jobs.
RedriveProgress continue_redrive(RoundState& round, const RedriveRequest& request,
                                 RedriveProgress progress);

}  // namespace levee::queue
