#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "queue/job.h"

// Jobs as the bytes that a write takes into its channel's outbox, and that nodes send each other.
namespace levee::outbox {

// For one write. The bytes are those of `encode_jobs`.
inline constexpr std::size_t kMaxJobs = 100;
inline constexpr std::size_t kMaxJobsBytes = 4 << 20;

// Empty for no jobs.
std::string encode_jobs(const std::vector<queue::NewJob>& jobs);

// Nothing for bytes that `encode_jobs` didn't write.
std::optional<std::vector<queue::NewJob>> decode_jobs(std::string_view bytes);

}  // namespace levee::outbox
