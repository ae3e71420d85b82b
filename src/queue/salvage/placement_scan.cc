#include "queue/salvage/placement_scan.h"

#include "kv/codec.h"
#include "queue/salvage/rewriting.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// Calls `visit` with what follows the prefix in the key, and the record.
template <class Record, class Visit>
Task<Result<>> for_each_intact(kv::Kv& kv, std::string prefix, Visit visit) {
  const kv::KeyRange range = kv::KeyRange::starting_with(prefix);
  co_return co_await rewrite_range(kv, range, [&](kv::Transaction& /*transaction*/, auto rows) {
    for (const kv::KeyValue& row : rows) {
      if (const std::optional<Record> record = kv::try_decode<Record>(row.value)) {
        visit(row.key.substr(prefix.size()), *record);
      }
    }
  });
}

Task<Result<std::map<std::string, AccountRecord>>> accounts_in(kv::Kv& kv) {
  std::map<std::string, AccountRecord> records;
  LEVEE_CO_TRY(co_await for_each_intact<AccountRecord>(
      kv, keys::accounts(), [&](const auto& name, const auto& record) { records[name] = record; }));

  // One read finds the next account that has anything.
  for (kv::KeyRange rest = kv::KeyRange::starting_with(keys::all_account_data());;) {
    std::vector<kv::KeyValue> next;
    LEVEE_CO_TRY(co_await kv.read(
        [&](kv::Reader& reader) { next = reader.scan(rest, 1, kv::Isolation::kSnapshot); }));
    if (next.empty()) {
      co_return records;
    }

    const std::string name = keys::owner_of(next.front().key).value_or("");
    records.try_emplace(name);
    rest.begin = std::max(prefix_end(keys::account_data(name)), kv::key_after(next.front().key));
  }
}

Task<Result<>> add_database(PlacementScan& scan, const std::string& tier, kv::Kv& kv) {
  LEVEE_CO_TRY(co_await for_each_intact<Identity>(
      kv, keys::identity(),
      [&](const auto& /*rest*/, const Identity& identity) { scan.identities[tier] = identity; }));

  // The other tiers have copies of the default tier's records.
  LEVEE_CO_TRY(co_await for_each_intact<ShardRecord>(
      kv, keys::shards(), [&](const std::string& rest, const ShardRecord& shard) {
        const bool is_in_place = keys::shards() + rest == keys::shard(shard.id);
        if (is_in_place && (tier == kDefaultName || !scan.shards.contains(shard.id))) {
          scan.shards[shard.id] = shard;
        }
      }));

  LEVEE_CO_TRY(co_await for_each_intact<DirectoryEntry>(
      kv, keys::entries(),
      [&](const auto& name, const auto& entry) { scan.accounts[name].entry = entry; }));

  for (const auto& [name, record] : LEVEE_CO_TRY(co_await accounts_in(kv))) {
    scan.accounts[name].copies.push_back({tier, record});
  }
  co_return Result<>();
}

}  // namespace

Task<Result<PlacementScan>> scan_placement(const Databases& databases) {
  PlacementScan scan;
  for (const auto& [tier, kv] : databases) {
    LEVEE_CO_TRY(co_await add_database(scan, tier, *kv));
  }
  co_return scan;
}

}  // namespace levee::queue
