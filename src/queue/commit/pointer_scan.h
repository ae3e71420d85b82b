#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kv/kv.h"
#include "queue/storage/wake_log.h"

namespace levee::queue {

// Part of what a database's schedulers are rebuilt from.
struct PointerPage {
  std::uint64_t queue_id = 0;
  std::set<std::string> pools;      // Every pool that has a shard in the tier.
  std::vector<ReadyHint> hints;     // One for each pointer of this page.
  std::optional<std::string> next;  // The key that the next page starts at, if there is one.
};

// Reads a bounded number of the tier's pointers, starting at the key `from`.
PointerPage read_pointer_page(kv::Reader& reader, const std::string& tier, const std::string& from);

}  // namespace levee::queue
