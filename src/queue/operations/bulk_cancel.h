#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "queue/operations/inspection.h"
#include "queue/round/round_state.h"

namespace levee::queue {

// The most jobs that one step cancels, and about the most bytes of records that it reads.
inline constexpr std::size_t kJobsPerCancelStep = 128;
inline constexpr std::size_t kBytesPerCancelStep = 128 << 10;

struct CancelProgress {
  std::optional<Time> began;  // The time of the first step.
  std::size_t ids_seen = 0;
  std::string next_key;  // For a request without IDs.
  std::int64_t cancelled = 0;
  bool is_done = false;
};

Result<> check(const CancelRequest& request);

// A step of a round: cancels some more of the jobs.
CancelProgress continue_cancel(RoundState& round, const CancelRequest& request,
                               CancelProgress progress);

// The same as a read: adds to `cancelled` some more of the jobs that it would cancel, whatever the
// limit.
CancelProgress continue_cancel_preview(kv::Reader& reader, const CancelRequest& request,
                                       CancelProgress progress, Time now);

// How many jobs it would cancel, whatever the limit, if the account's counts tell that.
std::optional<std::int64_t> look_up_cancel_count(kv::Reader& reader, const CancelRequest& request,
                                                 Time now);

}  // namespace levee::queue
