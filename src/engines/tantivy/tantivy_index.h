#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>

#include "search/index.h"

// The embedded search index. index/bridge.rs says how it works.
namespace levee::tantivy {

struct Options {
  // Only one index at a time may use it. Files in it that aren't the index's are left alone.
  std::filesystem::path folder;

  // For changes that await a commit, and for merges. Reads use the kernel's page cache.
  std::size_t memory_bytes = 64 << 20;
};

// Creates no file and starts no thread until there is an index. Once the index is found damaged,
// calls fail until `open` has replaced it. But `erase`, `expunge` and `accounts` remove its files,
// and work from then on. Destroying the object drops what hasn't been committed.
std::unique_ptr<search::Index> make_index(const Options& options);

}  // namespace levee::tantivy
