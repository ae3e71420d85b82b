#include "queue/salvage/survey.h"

#include "kv/codec.h"
#include "queue/salvage/rewriting.h"
#include "queue/storage/keys.h"

namespace levee::queue {
namespace {

// Calls `visit` with what follows the prefix in the key, and the record.
template <class Record, class Visit>
Task<Result<>> for_each_sound(kv::Kv& kv, std::string prefix, Visit visit) {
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
  LEVEE_CO_TRY(co_await for_each_sound<AccountRecord>(
      kv, keys::accounts(), [&](const auto& name, const auto& record) { records[name] = record; }));

  // One read finds the next account that has anything.
  for (kv::KeyRange rest = kv::KeyRange::starting_with(keys::all_belongings());;) {
    std::vector<kv::KeyValue> next;
    LEVEE_CO_TRY(co_await kv.read(
        [&](kv::Reader& reader) { next = reader.scan(rest, 1, kv::Isolation::kSnapshot); }));
    if (next.empty()) {
      co_return records;
    }

    const std::string name = keys::owner_of(next.front().key).value_or("");
    records.try_emplace(name);
    rest.begin = std::max(prefix_end(keys::belongings(name)), kv::key_after(next.front().key));
  }
}

Task<Result<>> add_database(Survey& survey, const std::string& tier, kv::Kv& kv) {
  LEVEE_CO_TRY(co_await for_each_sound<Identity>(
      kv, keys::identity(),
      [&](const auto& /*rest*/, const Identity& identity) { survey.identities[tier] = identity; }));

  // The other tiers have copies of the default tier's records.
  LEVEE_CO_TRY(co_await for_each_sound<ShardRecord>(
      kv, keys::shards(), [&](const std::string& rest, const ShardRecord& shard) {
        const bool is_in_place = keys::shards() + rest == keys::shard(shard.id);
        if (is_in_place && (tier == kDefaultName || !survey.shards.contains(shard.id))) {
          survey.shards[shard.id] = shard;
        }
      }));

  LEVEE_CO_TRY(co_await for_each_sound<DirectoryEntry>(
      kv, keys::entries(),
      [&](const auto& name, const auto& entry) { survey.accounts[name].entry = entry; }));

  for (const auto& [name, record] : LEVEE_CO_TRY(co_await accounts_in(kv))) {
    survey.accounts[name].copies.push_back({tier, record});
  }
  co_return Result<>();
}

}  // namespace

Task<Result<Survey>> survey_databases(const Databases& databases) {
  Survey survey;
  for (const auto& [tier, kv] : databases) {
    LEVEE_CO_TRY(co_await add_database(survey, tier, *kv));
  }
  co_return survey;
}

}  // namespace levee::queue
