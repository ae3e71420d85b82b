#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kv/kv.h"
#include "queue/storage/records.h"

// The parts of a job that can be large. One of up to 1 KiB is in the job's record. A larger one is
// in chunks beside those of the payload, so that a change of the record doesn't rewrite it.
namespace levee::queue {

// The value is the index of the part's first chunk.
enum class JobPart : std::uint8_t {
  kPayload = 0,
  kResult = 64,
  kProgress = 128,
  kPrerequisites = 192
};

inline constexpr std::array kJobParts = {JobPart::kPayload, JobPart::kResult, JobPart::kProgress,
                                         JobPart::kPrerequisites};

// Replaces a part, or drops it if `bytes` is empty. It changes `job`, which the caller then stores
// or erases.
void write_part(kv::Transaction& transaction, JobRecord& job, JobPart part, std::string_view bytes);
void drop_all_parts(kv::Transaction& transaction, JobRecord& job);

// Empty if the job has no such part. One throws Damage, and the other returns none, if it is
// damaged.
std::string read_part(kv::Reader& reader, const JobRecord& job, JobPart part);
std::optional<std::string> try_read_part(kv::Reader& reader, const JobRecord& job, JobPart part);

// Like `read_part`, but it may move the bytes out of `job`, which must then not be stored.
std::string take_part(kv::Reader& reader, JobRecord& job, JobPart part);

// Whether one of the job's parts has a chunk with that index.
bool has_chunk(const JobRecord& job, std::uint8_t index);

}  // namespace levee::queue
