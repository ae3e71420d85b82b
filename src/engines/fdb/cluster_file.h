#pragma once

#include <filesystem>

#include "base/address.h"
#include "base/result.h"

namespace levee::fdb {

// A client rewrites its cluster file when the cluster's coordinators change, and one that can't may
// not find the cluster at its next start.
//
// Returns `file` if this process can rewrite it, and otherwise a copy in `fallback_folder`. That
// copy is reused, with the client's changes, for as long as `file` stays the same. Blocks.
Result<std::filesystem::path> rewritable_cluster_file(const std::filesystem::path& file,
                                                      const std::filesystem::path& fallback_folder);

// The address of the first coordinator that a cluster file lists. Blocks.
Result<Address> first_coordinator(const std::filesystem::path& file);

}  // namespace levee::fdb
