#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "kv/kv.h"
#include "queue/storage/wake_log.h"

namespace levee::queue {

// Part of what a database's schedulers are rebuilt from.
struct PointerPage {
  std::uint64_t queue_id = 0;
  std::set<std::string> pools;   // Every pool that has a shard in the tier.
  std::vector<ReadyHint> hints;  // One for each pointer of this page.
  std::deque<kv::KeyRange> unread;
};

// The keys of the wanted shards' pointers. The shard `last` stands for all later ones too.
std::deque<kv::KeyRange> pointer_ranges(ShardId last,
                                        const std::function<bool(ShardId)>& is_wanted);

// Reads a bounded number of the tier's pointers, from the start of these ranges.
PointerPage read_pointer_page(kv::Reader& reader, const std::string& tier,
                              const std::deque<kv::KeyRange>& ranges);

}  // namespace levee::queue
