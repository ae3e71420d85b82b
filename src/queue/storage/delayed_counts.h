#pragma once

#include <array>
#include <cstdint>

#include "kv/write_back_cache.h"
#include "queue/storage/records.h"

namespace levee::queue {

// Counts each function's delayed jobs by due time. A job turns from scheduled to ready without a
// write, so only these counts can tell how many are still scheduled without reading every job.
class DelayedCounts {
 public:
  explicit DelayedCounts(kv::Transaction& transaction) : counts_(transaction) {}

  // Counts a waiting job if it is due after `now`, and then rounds its due time up to a
  // millisecond.
  void add(JobRecord& job, Time now);
  void remove(JobRecord& job);

  void save() { counts_.save(); }

  // The counts in these ranges, which ascend, add up to the account's jobs that are due after
  // `now`.
  static std::array<kv::KeyRange, 2> ranges_after(std::string_view account, Time now);

 private:
  void count(const JobRecord& job, std::int64_t change);

  kv::WriteBackCache<std::int64_t> counts_;
};

}  // namespace levee::queue
