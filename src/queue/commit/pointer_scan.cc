#include "queue/commit/pointer_scan.h"

#include <map>

#include "kv/codec.h"
#include "queue/directory/identity.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kPointersPerRead = 10'000;
constexpr std::size_t kRangesPerRead = 64;

}  // namespace

std::deque<kv::KeyRange> pointer_ranges(ShardId last,
                                        const std::function<bool(ShardId)>& is_wanted) {
  const kv::KeyRange all = kv::KeyRange::starting_with(keys::pointers());
  std::deque<kv::KeyRange> ranges;

  for (ShardId shard = 0; shard <= last; ++shard) {
    if (!is_wanted(shard)) {
      continue;
    }

    const std::string begin = shard == 0 ? all.begin : keys::pointers_in(shard);
    if (ranges.empty() || ranges.back().end != begin) {
      ranges.push_back({.begin = begin});
    }
    ranges.back().end = shard == last ? all.end : keys::pointers_in(shard + 1);
  }
  return ranges;
}

PointerPage read_pointer_page(kv::Reader& reader, const std::string& tier,
                              const std::deque<kv::KeyRange>& ranges) {
  PointerPage page{.queue_id = kv::load<Identity>(reader, keys::identity()).queue,
                   .unread = ranges};
  std::map<ShardId, std::string> pool_of_shard;
  reader.for_each(kv::KeyRange::starting_with(keys::shards()), [&](const kv::KeyValue& row) {
    if (const auto shard = kv::try_decode<ShardRecord>(row.value); shard && shard->tier == tier) {
      pool_of_shard[shard->id] = shard->pool;
      page.pools.insert(shard->pool);
    }
    return true;
  });

  for (std::size_t scans = 0;
       scans < kRangesPerRead && !page.unread.empty() && page.hints.size() < kPointersPerRead;
       ++scans) {
    const std::vector<kv::KeyValue> rows =
        reader.scan(page.unread.front(), kPointersPerRead, kv::Isolation::kSnapshot);
    for (const kv::KeyValue& row : rows) {
      auto [position, path] = keys::pointer_of(row.key);
      page.hints.push_back(
          {pool_of_shard[position.shard], std::move(path), position.due, position.shard});
    }

    if (rows.size() == kPointersPerRead) {
      page.unread.front().begin = kv::key_after(rows.back().key);
    } else {
      page.unread.pop_front();
    }
  }
  return page;
}

}  // namespace levee::queue
