#pragma once

#include <optional>
#include <string_view>

#include "kv/kv.h"
#include "queue/storage/records.h"

// For each path and debounce key, the ID of the job that a new one would take the place of.
namespace levee::queue {

// Throws Damage if the index and the job disagree.
std::optional<JobRecord> find_in_debounce_index(kv::Reader& reader, const FunctionPath& path,
                                                std::string_view debounce_key);

// These do nothing for a job without a `debounce_key`. Removing clears that, and so does adding if
// the index lists another job under it. The caller then stores the job.
void add_to_debounce_index(kv::Transaction& transaction, JobRecord& job);
void remove_from_debounce_index(kv::Transaction& transaction, JobRecord& job);

}  // namespace levee::queue
