#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kv/kv.h"
#include "queue/storage/records.h"

// The IDs that Levee makes, and what can be known of a job from its ID.
namespace levee::queue {

// A job with such an ID leaves no record if it completes within this time of its enqueue.
inline constexpr Duration kUnrecordedCompletion = kIdRetention / 2;

// In hex: the time (13 digits), random bits (9), a number (3 or more), and a checksum of those and
// the account (3).
class JobIdMaker {
 public:
  JobIdMaker(Time now, std::uint64_t random);

  std::string make(std::string_view account);

 private:
  std::string prefix_;
  std::size_t made_ = 0;
};

// When Levee made that ID for that account. None if it didn't.
std::optional<Time> time_of_made_id(const JobName& name);

// For an ID that has no record: whether its job has completed. That is so if Levee made the ID less
// than kIdRetention ago and hasn't set the job aside, because any other end leaves a record for
// that long.
bool has_completed_unrecorded(kv::Reader& reader, const JobName& name, Time now);

}  // namespace levee::queue
