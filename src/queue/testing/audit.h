#pragma once

#include <string>
#include <vector>

#include "kv/kv.h"
#include "queue/storage/records.h"

// Reads the stored records directly, to check them against each other.
namespace levee::queue {

// The jobs of the accounts that the database serves.
std::vector<JobRecord> stored_jobs(kv::Reader& reader);

// All that `levee check` would find wrong: counts, indexes and formats.
std::vector<std::string> audit_problems(kv::Reader& reader);

// Every key, made printable, apart from the directory, the settings and the notices.
std::vector<std::string> leftovers(kv::Reader& reader);

// The keys that name the account, or whose values do, outside the directory and the notices.
std::vector<std::string> traces_of(kv::Reader& reader, const std::string& account);

}  // namespace levee::queue
