#pragma once

#include <filesystem>

#include "base/result.h"

namespace levee::stores {

// The folder's canonical absolute path, which is the same for every way to spell it.
Result<std::filesystem::path> full_path(const std::filesystem::path& folder);

// Whether the folder holds an embedded store.
bool is_store(const std::filesystem::path& folder);

// The path of an empty file that exists while the folder's job queue is the ring's, and is in use.
// It tells a node that starts while the keyspace is down that it may serve jobs.
std::filesystem::path ring_queue_marker(const std::filesystem::path& folder);

}  // namespace levee::stores
