#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "queue/operations/inspection.h"
#include "queue/round/round_state.h"

namespace levee::queue {

// How far a redrive has come. It takes many transactions, so that a large one holds nobody up.
struct RedriveProgress {
  std::int64_t revived = 0;
  bool is_done = false;

  std::size_t ids_seen = 0;

  // Ends where the redrive began: a job that dies again stays dead.
  std::optional<kv::KeyRange> unread;
};

// A step of a transaction: revives the next few jobs.
RedriveProgress continue_redrive(RoundState& round, const RedriveRequest& request,
                                 RedriveProgress progress);

}  // namespace levee::queue
