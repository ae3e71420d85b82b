#pragma once

#include <cstdint>

namespace levee::queue {

// What one step of an account's erasure has removed.
struct ErasedJobs {
  std::int64_t jobs = 0;
  std::int64_t schedules = 0;
  bool is_last = false;  // No tier, and no entry of the directory, has anything of the account.
};

}  // namespace levee::queue
