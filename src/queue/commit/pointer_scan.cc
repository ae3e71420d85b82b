#include "queue/commit/pointer_scan.h"

#include <map>

#include "kv/codec.h"
#include "queue/directory/identity.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

constexpr std::size_t kPointersPerRead = 10'000;

}  // namespace

PointerPage read_pointer_page(kv::Reader& reader, const std::string& tier,
                              const std::string& from) {
  PointerPage page{.queue_id = kv::load<Identity>(reader, keys::identity()).queue};
  std::map<ShardId, std::string> pool_of_shard;
  reader.for_each(kv::KeyRange::starting_with(keys::shards()), [&](const kv::KeyValue& row) {
    if (const auto shard = kv::try_decode<ShardRecord>(row.value); shard && shard->tier == tier) {
      pool_of_shard[shard->id] = shard->pool;
      page.pools.insert(shard->pool);
    }
    return true;
  });

  const kv::KeyRange unread{from, kv::KeyRange::starting_with(keys::pointers()).end};
  const std::vector<kv::KeyValue> rows =
      reader.scan(unread, kPointersPerRead, kv::Isolation::kSnapshot);
  for (const kv::KeyValue& row : rows) {
    auto [position, path] = keys::pointer_of(row.key);
    page.hints.push_back({pool_of_shard[position.shard], std::move(path), position.due});
  }

  if (rows.size() == kPointersPerRead) {
    page.next = kv::key_after(rows.back().key);
  }
  return page;
}

}  // namespace levee::queue
